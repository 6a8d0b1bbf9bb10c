"""A model for people: text and LaTeX."""
