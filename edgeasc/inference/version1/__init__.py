"""All that is kept only so that model files of format version 1 still run."""
