"""The exact linear regions of a piecewise-linear network. docs/regions.md gives the method."""
