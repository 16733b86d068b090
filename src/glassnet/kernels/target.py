"""The processor that Numba compiles for: how wide its vectors are, and how many it holds."""

import platform

import numpy as np
from numba import config
from numba.core.codegen import get_host_cpu_features

FEATURES: str = get_host_cpu_features() if config.CPU_FEATURES is None else config.CPU_FEATURES
IS_X86 = platform.machine().lower() in {"x86_64", "amd64"}

_enabled = {feature[1:] for feature in FEATURES.split(",") if feature.startswith("+")}

VECTOR_BYTES = 64 if "avx512f" in _enabled else 32 if "avx" in _enabled else 16
REGISTERS = 16 if IS_X86 and VECTOR_BYTES < 64 else 32
HAS_FREE_MASKS = VECTOR_BYTES == 64
CACHE_LINE = 64


def lanes_of(dtype: np.dtype[np.floating]) -> int:
    """How many numbers of this type fill one vector."""
    return VECTOR_BYTES // dtype.itemsize
