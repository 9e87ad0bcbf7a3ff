"""The page, and teaching from it."""
