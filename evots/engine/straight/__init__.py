"""A kept model as straight-line vector code."""
