"""The commands that read recordings."""
