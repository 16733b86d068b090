"""What the engine needs of the processor and Numba does not offer."""

from typing import Any

from llvmlite import ir
from numba import int32, int64, types, void
from numba.core import cgutils

from glassnet.kernels import target
from glassnet.kernels.compiling import primitive
from glassnet.kernels.library import KERNEL_TYPE
from glassnet.kernels.operands import MAX_WISHES, WISHES
from glassnet.kernels.staging import I32, I64, builder, call

WORDS = types.CPointer(int64)

# x86's flush-to-zero and denormals-are-zero bits. Arm takes denormals at full speed.
NO_DENORMALS = 0x8040


def _words(address: Any) -> Any:
    return builder().inttoptr(address, I64.as_pointer())


@primitive(WORDS)
def new_bases() -> Any:
    """Room on the stack for the buffers' addresses, the noise key and the wish list."""
    return cgutils.alloca_once(builder(), I64, size=WISHES + 1 + 2 * MAX_WISHES)


@primitive(void, int64, int64, WORDS)
def call_kernel(kernel: Any, operands: Any, bases: Any) -> None:
    builder().call(builder().inttoptr(kernel, KERNEL_TYPE.as_pointer()), [_words(operands), bases])


@primitive(int64, int64)
def read_shared(address: Any) -> Any:
    """Read a word, and see all that its writer wrote before it."""
    return builder().load_atomic(_words(address), "acquire", 8)


@primitive(void, int64, int64)
def write_shared(address: Any, value: Any) -> None:
    builder().store_atomic(value, _words(address), "release", 8)


@primitive(types.boolean, int64, int64)
def advance_shared(address: Any, expected: Any) -> Any:
    """Add one to a word if it holds `expected`. Of threads that try at once, one succeeds."""
    following = builder().add(expected, I64(1))
    outcome = builder().cmpxchg(_words(address), expected, following, "monotonic", "monotonic")
    return builder().extract_value(outcome, 1)


@primitive(void)
def pause() -> None:
    if target.IS_X86:
        call("llvm.x86.sse2.pause", ir.VoidType())


def _control_register(instruction: str, value: Any) -> Any:
    slot = cgutils.alloca_once_value(builder(), value)
    if target.IS_X86:
        call(f"llvm.x86.sse.{instruction}", ir.VoidType(), slot)
    return builder().load(slot)


@primitive(int32)
def flush_denormals() -> Any:
    """Treat denormals as zero, and return the mode to restore.

    The moments of dead units decay into denormals, which can be a hundred times slower.
    """
    mode = _control_register("stmxcsr", I32(0))
    _control_register("ldmxcsr", builder().or_(mode, I32(NO_DENORMALS)))
    return mode


@primitive(void, int32)
def restore_denormals(mode: Any) -> None:
    _control_register("ldmxcsr", mode)
