"""A model in 32-bit integers, for the `c-fixed` export and for replaying it."""
