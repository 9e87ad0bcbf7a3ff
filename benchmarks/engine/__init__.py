"""The engine's speed, and its answers on ARM."""
