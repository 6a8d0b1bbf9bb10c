"""Shorter forms of a model."""
