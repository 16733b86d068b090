"""Models of raw tables: how columns become inputs, and the ensemble that is trained on them."""
