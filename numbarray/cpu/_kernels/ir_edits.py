"""Edits of a kernel's LLVM text, for what Numba and llvmlite give no other way to say.

A new LLVM may print its text differently, and a pattern would then silently match nothing. So each
edit counts its matches against the instructions that LLVM's own parser finds.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

import llvmlite.binding as llvm

_VECTOR_WIDTH = '"min-legal-vector-width"="512"'
_ATTRIBUTES = re.compile(r"(?m)^attributes #\d+ = \{")
_VECTOR_STORE = re.compile(r"(?m)^  store (?:volatile )?<")
_REMAINDER = re.compile(r"(?m)^  (%\S+) = srem (i64|<\d+ x i64>) ([^,]+), ([^,\n]+)")


def _instructions(text: str, opcode: str) -> Iterator[Any]:
    module = llvm.parse_assembly(text)
    for function in module.functions:
        for block in function.blocks:
            yield from (x for x in block.instructions if x.opcode == opcode)


def _edit(
    text: str, pattern: re.Pattern[str], new: str | Callable[[re.Match[str]], str], expected: int
) -> str:
    text, count = pattern.subn(new, text)
    if count != expected:
        raise RuntimeError(
            f"this version of LLVM prints its code in a new way: {pattern.pattern!r} matches "
            f"{count} lines instead of {expected}"
        )
    return text


def with_wide_vectors(text: str) -> str:
    """Without this LLVM splits 512-bit vectors in two on most processors that have them."""
    groups = set(re.findall(r"(?m)^(?:define|declare|  ).* (#\d+)\b", text))
    return _edit(text, _ATTRIBUTES, rf"\g<0> {_VECTOR_WIDTH}", len(groups))


def with_plain_stores(text: str) -> str:
    """LLVM would turn updates of running results into masked stores, which AMD runs slowly."""
    stored = (next(iter(store.operands)).type for store in _instructions(text, "store"))
    return _edit(text, _VECTOR_STORE, "  store volatile <", sum(kind.is_vector for kind in stored))


def with_safe_remainders(text: str) -> str:
    """Numba's `%` kills the process on the smallest integer and -1. With 1 it gives the same."""

    def guarded(match: re.Match[str]) -> str:
        result, kind, dividend, divisor = match.groups()
        name = f"%divisor.{match.start()}"
        minus_one, one = (f"splat (i64 {n})" if "x" in kind else n for n in (-1, 1))
        return (
            f"  {name}.traps = icmp eq {kind} {divisor}, {minus_one}\n"
            f"  {name} = select {kind.replace('i64', 'i1')} {name}.traps, "
            f"{kind} {one}, {kind} {divisor}\n"
            f"  {result} = srem {kind} {dividend}, {name}"
        )

    expected = sum("i64" in str(remainder.type) for remainder in _instructions(text, "srem"))
    return _edit(text, _REMAINDER, guarded, expected)
