"""Tells the operator of problems that last, by a webhook or through apprise."""
