"""A table, what its columns are for, and copying its rows into series."""
