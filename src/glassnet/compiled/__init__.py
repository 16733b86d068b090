"""The forward and backward passes as programs for the kernels. Importing these loads Numba."""
