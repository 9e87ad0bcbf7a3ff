"""The recipe that distils the encoder. No other code uses PyTorch."""
