"""Where jobs come from and shares go."""
