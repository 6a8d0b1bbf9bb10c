"""Rows in time: their clock, gaps and labelled stretches, from a file or as they arrive."""
