"""The search for one recurrence, whose last output tells the class."""
