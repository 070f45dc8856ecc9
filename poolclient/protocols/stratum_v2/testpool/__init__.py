"""The built-in pool that speaks Stratum V2."""
