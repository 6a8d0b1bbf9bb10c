"""A model as C or Python, both written from one program of statements."""
