"""The one written form of equations, which people read and type and the model file stores."""
