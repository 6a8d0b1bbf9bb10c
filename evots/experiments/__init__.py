"""Experiments: problem files, repeated runs, comparisons and reports."""
