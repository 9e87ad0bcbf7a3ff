"""Sound models, and teaching."""
