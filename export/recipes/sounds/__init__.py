"""The recipe of the shipped sound model."""
