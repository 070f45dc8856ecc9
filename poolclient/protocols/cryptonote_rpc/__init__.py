"""Solo mining at a CryptoNote daemon."""
