"""The protocol of CryptoNote pools."""
