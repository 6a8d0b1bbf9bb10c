"""A reader for each file format. Some give whole series, and the others a `Table`."""
