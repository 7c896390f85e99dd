"""The text of `explain`: each kernel of a fused call, and why it ends where it does."""

import linecache
import os
import sys
from collections.abc import Sequence
from typing import Any

from .._planning.fusion.program import Summary

# Why a trace is computed. {} stands for the operation that is running.
RETURN = "the function returns"
FULL = "no more operations, or inputs that would have been freed, are kept pending"
WRITE = "a write needs the pending values, or would change what they read"
EXPORT = "{} hands out memory that a pending value reads"
NEEDED = "{} cannot fuse, and needs a pending value in memory"

_VALUE_READS = ("item", "tolist", "int", "float", "complex", "repr", "str")
_OPERATIONS = {
    **{name: f"a value read ({name})" for name in (*_VALUE_READS, "format", "asnumpy", "array")},
    "truth": "a value read (bool)",
    "as_index": "a value read (index)",
    **dict.fromkeys(("rmatmul", "imatmul"), "matmul"),
    **dict.fromkeys(("set_item", "operate", "function"), "a write"),
    "get_item": "indexing",
    "T": "a transposed view",
}
_PASSING_ON = (
    "guard",
    *("__array_ufunc__", "__array_function__", "apply_ufunc", "apply_function"),
    *("<lambda>", "wrapper", "fused", "choosing"),
)


class Text(str):
    """A string that a prompt shows as it would be printed."""

    __slots__ = ()
    __repr__ = str.__str__


def site(stops_at_ours: bool = True) -> tuple[str, str]:
    """The operation that the caller's code has asked for, and the line that asks."""
    frame: Any = sys._getframe()
    name = ""
    while frame.f_back and frame.f_globals.get("__name__", "").split(".")[0] == "numbarray":
        if frame.f_code.co_name == "fused" and stops_at_ours:  # The fused function is ours.
            return _OPERATIONS.get(name, name), ""
        if frame.f_code.co_name == "captured":  # The body under `jit` has returned.
            return _OPERATIONS.get(name, name), ", as it returns"
        if frame.f_code.co_name not in _PASSING_ON:
            name = frame.f_code.co_name.strip("_")
        frame = frame.f_back
    return _OPERATIONS.get(name, name), at_line(frame.f_code.co_filename, frame.f_lineno)


def at_line(file: str, line: int) -> str:
    return f", at {os.path.basename(file)}:{line}  {linecache.getline(file, line).strip()}".rstrip()


def counted(number: int, thing: str) -> str:
    return f"{number} {thing}{'' if number == 1 else 's'}"


def title_of(summary: Summary) -> str:
    _, shape, reduced, _ = summary.domain
    axes = f", reducing {'axis' if len(reduced) == 1 else 'axes'} " if reduced else ""
    return f"{summary.kind} over {shape}{axes}{', '.join(map(str, reduced))}"


class FusionReport:
    def __init__(self) -> None:
        self._kernels: list[list[str]] = []

    def add_fused(self, summaries: Sequence[Summary], cause: str) -> None:
        if cause != RETURN:
            operation, place = site()
            cause = cause.format(operation) + place
        for summary in summaries:
            self._kernels.append(
                [
                    f"{title_of(summary)}, on {summary.domain.device}",
                    ", ".join(summary.operations),
                    f"reads {counted(summary.reads, 'array')} and writes {summary.writes}",
                    f"ends because {cause if summary is summaries[-1] else summary.boundary}",
                ]
            )

    def add_unfused(self) -> None:
        operation, place = site()
        self._kernels.append([f"not fused: {operation}{place}"])

    def text(self, name: str) -> Text:
        lines = [f"{name}: {counted(len(self._kernels), 'kernel')}"]
        for number, (title, *details) in enumerate(self._kernels, 1):
            lines += [f"{number}. {title}", *(f"   {detail}" for detail in details)]
        return Text("\n".join(lines))
