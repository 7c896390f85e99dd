"""`numbarray.scipy` beside SciPy on one thread, or beside `cupyx.scipy` on a GPU."""

import argparse
import importlib
import re
from collections.abc import Iterator
from types import ModuleType
from typing import Any

import numpy as np

import numbarray as na

from ..libraries import (
    OURS,
    Library,
    cupy_library,
    limit_threads,
    numbarray_library,
    numpy_library,
    torch_library,
)
from ..tables import VERDICTS, Table, duration
from ..timing import Stopwatch, median_seconds
from .case import Case

GROUPS = "sparse", "images", "special", "dense"
PACKAGES = {OURS: "numbarray.scipy", "NumPy": "scipy", "CuPy": "cupyx.scipy"}


class Submodules:
    """A package whose submodules are imported on request."""

    def __init__(self, package: str) -> None:
        self._package = package

    def __getattr__(self, name: str) -> ModuleType:
        module = importlib.import_module(f"{self._package}.{name}")
        if inner := {"sparse": "linalg", "spatial": "distance"}.get(name):
            importlib.import_module(f"{module.__name__}.{inner}")
        setattr(self, name, module)
        return module


def _scope(case: Case, library: Library, inputs: dict[str, Any]) -> dict[str, Any]:
    scope = {k: library.upload(x) if isinstance(x, np.ndarray) else x for k, x in inputs.items()}
    scope["xp"] = library.xp
    if library.name in PACKAGES:
        scope["sp"] = Submodules(PACKAGES[library.name])
        exec(case.setup, scope)
    return scope


def measure(
    case: Case, device: str, libraries: list[Library], is_timed: bool
) -> tuple[float, list[float]]:
    """How far the results differ, and our seconds and the peer's."""
    inputs, watches, found = case.inputs(), {}, []
    for library in libraries:
        statement = case.in_torch if library.name == "PyTorch" else case.statement
        library.empty_cache()
        scope = _scope(case, library, inputs)
        result = eval(statement, scope)
        found.append(np.asarray(library.download(eval(case.compared, {"x": result})), float))
        watches[library.name] = Stopwatch(statement, scope, library.synchronize)
    error = abs(found[0] - found[1]).max() / abs(found[1]).max()
    return error, list(median_seconds(watches, device).values()) if is_timed else []


def cases(groups: list[str], is_gpu: bool) -> Iterator[Case]:
    for group in groups:
        yield from importlib.import_module(f".{group}", __package__).cases(is_gpu)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--groups", nargs="+", choices=GROUPS, default=GROUPS)
    parser.add_argument("-k", default="", help="a regular expression for the cases' names")
    parser.add_argument(
        "--warm", metavar="I/N", help="only compile and check every Nth case, from number I on"
    )
    args = parser.parse_args()
    is_gpu = args.device == "cuda"
    if not (peer := cupy_library() if is_gpu else numpy_library()):
        parser.error("a GPU is timed beside CuPy, which is not installed or finds no card")
    limit_threads(1)
    na.set_default_device(args.device)
    ours, (first, step) = numbarray_library(args.device), map(int, (args.warm or "0/1").split("/"))
    chosen = [case for case in cases(args.groups, is_gpu) if re.search(args.k, case.name)]
    table = Table({"Case": 48} | dict.fromkeys([OURS, "Peer", "Speed-up", "Target", "Met"], 9))
    faults = []
    for case in chosen[first::step]:
        libraries = [ours, torch_library("cuda") if is_gpu and case.in_torch else peer]
        error, seconds = measure(case, args.device, libraries, not args.warm)
        if not error <= case.tolerance:
            faults.append(f"{case.name}: the results differ by {error:.1e}")
        if seconds:
            ratio, target = seconds[1] / seconds[0], case.targets[not is_gpu]
            verdict = f"{target}x" if target else "-", VERDICTS[target and ratio >= target]
            table.print_row(case.name, *map(duration, seconds), f"{ratio:.2f}x", *verdict)
    if faults:
        raise SystemExit("\n".join(faults))


if __name__ == "__main__":
    main()
