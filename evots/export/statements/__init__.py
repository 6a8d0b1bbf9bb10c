"""What the C and Python exports share: a model as statements, in either spelling."""
