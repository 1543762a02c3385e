"""Each operator against its specification, through the Python package."""
