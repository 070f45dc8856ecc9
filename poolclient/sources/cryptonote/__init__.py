"""CryptoNote's pool protocol and its blocks, with no I/O."""
