"""The search for one recurrence, whose last sign is the class."""
