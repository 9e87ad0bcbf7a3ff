"""The trainer that `listen --teach` runs as a child process. It needs only the `teach` extra."""
