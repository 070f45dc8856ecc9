"""The protocols that bring jobs and take shares, one to a folder."""
