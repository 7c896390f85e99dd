"""Compiling a kernel for many cards, at little more than the cost of one."""

import struct
from functools import cache
from importlib import metadata
from unittest import mock

from numbarray._runtime import kernel_cache
from numbarray.cuda._gpu import _COMPILER_PACKAGES
from numbarray.cuda._raw.cubin import _attributes, _sections

from .offline import CARDS

# One card of each architecture that the installed compiler has.
HAS_CUDA_12 = bool([*metadata.distributions(name="nvidia-cuda-nvcc-cu12")])
TARGET_CARDS = ["V100"] * HAS_CUDA_12 + ["T4", "A100", "RTX 3090", "RTX 4090", "H100", "RTX 5090"]
_FRAME_SIZE = 0x11  # An attribute of each function in a cubin.
_last_lowered = {}


def _to_ptx(spec, capability, passing):
    """Numba takes most of the time, and its LLVM IR is the same for every card, so that is kept."""
    from numba.cuda import compiler as numba_compiler

    from numbarray.cuda._kernels import compiler

    lower = numba_compiler._compile_pyfunc_with_fixup

    def lower_once(*arguments, launch_bounds, **options):
        if (key := (repr(spec), passing, launch_bounds)) not in _last_lowered:
            _last_lowered.clear()
            _last_lowered[key] = lower(*arguments, launch_bounds=launch_bounds, **options)
        return _last_lowered[key]

    with mock.patch.object(numba_compiler, "_compile_pyfunc_with_fixup", lower_once):
        return compiler.compile_to_ptx(spec, capability, passing)


@cache
def _fingerprint(capability, passing):
    target = "test", capability, passing
    return kernel_cache.fingerprint(["cuda/_kernels"], _COMPILER_PACKAGES, target)


def compiled(spec, capability, passing="handle"):
    """The entry's name, the PTX and the cubin. They are cached until a source changes."""

    def compile_both():
        from numbarray.cuda._kernels import compiler, numba_cuda

        entry, ptx = _to_ptx(spec, capability, passing)
        cubin = numba_cuda.to_cubin(ptx, compiler._target(spec, capability))
        return b"\0".join([entry.encode(), ptx.encode(), cubin])

    key = kernel_cache.kernel_key(_fingerprint(capability, passing), spec)
    entry, ptx, cubin = kernel_cache.load_or_compile(key, compile_both).split(b"\0", 2)
    return entry.decode(), ptx.decode(), cubin


def compiled_for(card, spec):
    assert spec.shared_bytes <= CARDS[card].shared_bytes
    return compiled(spec, CARDS[card].capability)


def stack_bytes(cubin):
    """A thread's local memory. If the PTX has none, it holds registers that were spilled."""
    attributes = _attributes(_sections(cubin)[0][".nv.info"])
    return max(struct.unpack("<4xI", value)[0] for kind, value in attributes if kind == _FRAME_SIZE)
