"""The built-in pool for KawPow and its variants."""
