"""The code behind the names that `poolclient` exports. Import them from there, not from here."""
