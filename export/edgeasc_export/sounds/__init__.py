"""Training the head that says which sounds are on, any number at a time."""
