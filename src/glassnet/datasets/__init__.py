"""Data to try things on. Each function returns float32 inputs (rows, inputs), and targets."""

from glassnet.datasets.digits import load_digits
from glassnet.datasets.idx import load_idx
from glassnet.datasets.toys import blobs, circles, moons, peaks, spiral, steps, wave, xor

__all__ = [
    "blobs",
    "circles",
    "load_digits",
    "load_idx",
    "moons",
    "peaks",
    "spiral",
    "steps",
    "wave",
    "xor",
]
