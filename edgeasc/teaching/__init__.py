"""Teaching a running daemon: name a stretch of the last hour, and its models learn it."""
