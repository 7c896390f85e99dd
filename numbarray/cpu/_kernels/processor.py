"""What this machine's processor can do. It follows Numba's settings for another target."""

import os
import sys
from functools import cache
from typing import Any

import llvmlite.binding as llvm

GLIBC_LEVEL2_CACHE_SIZE = 191  # For sysconf; Python has no name for it.
ASSUMED_LEVEL2_BYTES = 512 << 10


@cache
def identity() -> tuple[str, str, str]:
    """LLVM's triple, processor name and feature list."""
    name = os.environ.get("NUMBA_CPU_NAME") or llvm.get_host_cpu_name()
    features = os.environ.get("NUMBA_CPU_FEATURES", "" if name == "generic" else None)
    if features is None:
        try:
            features = llvm.get_host_cpu_features().flatten()
        except RuntimeError:
            features = ""
    return llvm.get_process_triple(), name, features


def has(feature: str) -> bool:
    return f"+{feature}" in identity()[2].split(",")


def is_amd() -> bool:
    return has("sse4a")  # No other maker has these instructions.


def is_zen_5() -> bool:
    """Or later."""
    return is_amd() and has("avx512vp2intersect")


def is_arm() -> bool:
    return identity()[0].startswith(("aarch64", "arm64"))


@cache
def vector_registers() -> tuple[int, int]:
    """The size of a vector register in bytes, and how many there are."""
    if has("avx512f"):
        return 64, 32
    if has("avx2"):
        return 32, 16
    return 16, 32 if is_arm() else 16


def has_masks(itemsize: int) -> bool:
    """Whether there are instructions that load and store only some lanes of a vector."""
    if has("avx512f"):
        return itemsize >= 4 or has("avx512bw")
    return itemsize >= 4 and has("avx2")


@cache
def level2_bytes() -> int:
    """The size of one core's second cache."""
    try:
        size = os.sysconf(GLIBC_LEVEL2_CACHE_SIZE) if sys.platform == "linux" else 0
    except (OSError, ValueError):
        size = 0
    return size if size > 0 else ASSUMED_LEVEL2_BYTES


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, name, features = identity()
    return llvm.Target.from_triple(triple).create_target_machine(
        name, features, opt=3, reloc="default" if is_arm() else "static", jit=True
    )
