"""The search for a set of short equations, each pooled over time into one feature."""
