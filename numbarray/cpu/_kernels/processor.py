"""What this machine's processor can do. It follows Numba's settings for another target."""

import os
from functools import cache
from typing import Any

import llvmlite.binding as llvm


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


def target_machine() -> Any:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    triple, name, features = identity()
    return llvm.Target.from_triple(triple).create_target_machine(
        name, features, opt=3, reloc="default" if is_arm() else "static", jit=True
    )
