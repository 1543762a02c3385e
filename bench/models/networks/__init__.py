"""The PyTorch networks behind the catalogue. Each takes its inputs by position and returns one tensor."""
