"""The code that several protocols share."""
