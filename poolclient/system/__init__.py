"""Every call that is particular to the operating system."""
