"""The CryptoNight search, for every variant."""
