"""The machine's peak: float32 multiply-adds on registers alone, at glassnet's vector width."""

import time
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numba
import numpy as np
from llvmlite import ir

from glassnet.kernels import target
from glassnet.kernels.compiling import primitive
from glassnet.kernels.staging import I32, Int, Variable, builder, loop
from glassnet.kernels.vector import constant, splat, totals

LANES = target.lanes_of(np.dtype(np.float32))
CHAINS = 12
TURNS = 10_000_000


@primitive(numba.float32, numba.int64, numba.float32)
def _multiply_and_add(turns: Any, factor: Any) -> Any:
    x = splat(factor, LANES)
    sums = [Variable(constant(ir.FloatType(), LANES, float(i))) for i in range(CHAINS)]
    for _ in loop(Int(turns)):
        for total in sums:
            total.set(total.get() * x + x)
    # The result depends on every lane, so LLVM can leave none out.
    return builder().extract_element(totals([sum(total.get() for total in sums)]).value, I32(0))


@numba.njit(nogil=True)
def _burn(factor: np.float32) -> Any:
    return _multiply_and_add(TURNS, factor)


def peak_flops(threads: int) -> float:
    times = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(20):
            start = time.perf_counter()
            list(pool.map(_burn, [np.float32(0.5)] * threads))
            times.append(time.perf_counter() - start)
    return threads * TURNS * CHAINS * LANES * 2 / min(times)
