"""SIMD kernels, and the compiled engine that runs programs made of them.

Nothing here knows what a network is. docs/architecture.md shows how the parts fit.
"""
