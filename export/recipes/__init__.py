"""The maintainers' recipes for the shipped models, run from the checkout."""
