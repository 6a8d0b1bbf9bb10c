"""Recordings that are a file each: which files count, what labels them, and how they are joined."""
