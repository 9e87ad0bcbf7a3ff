"""Scene models."""
