"""A model as sympy equations."""
