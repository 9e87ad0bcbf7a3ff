"""Spans of scenes, speech and sounds in SQLite."""
