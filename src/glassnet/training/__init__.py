"""Training: one loop, which everything that trains calls."""
