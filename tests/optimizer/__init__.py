"""What the optimiser rewrites, what it leaves alone, and that results stay right either way."""
