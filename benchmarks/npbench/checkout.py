"""Reading a checkout of NPBench: its programs, their inputs, and its rule for a right result."""

import ast
import json
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np

# These loop in Python over single elements or short rows. A GPU runs them at the smallest preset,
# since each step is a launch or two for any library.
LOOPING = frozenset(
    [
        *("adi", "cholesky", "conv2d_bias", "correlation", "covariance", "crc16", "durbin"),
        *("go_fast", "gramschmidt", "lenet", "lu", "ludcmp", "nussinov", "resnet"),
        *("scattering_self_energies", "seidel_2d", "spmv", "stockham_fft", "symm", "syr2k"),
        *("syrk", "trisolv", "trmm"),
    ]
)


@dataclass(frozen=True)
class Program:
    name: str
    folder: Path
    info: dict[str, Any]

    def file(self, port: str) -> Path:
        """That of a port, such as "numpy" or "numba_n". Without one, the maker of the inputs."""
        return self.folder / f"{self.info['module_name']}{'_' * bool(port)}{port}.py"

    def function(self, port: str, swapped: str | None = None) -> Callable[..., Any]:
        """`swapped` is the library that the file imports in place of NumPy."""
        return getattr(_load(self.file(port), swapped), self.info["func_name"])

    def inputs(self, preset: str) -> dict[str, Any]:
        data = dict(self.info["parameters"][preset])
        if making := self.info.get("init"):
            make = getattr(_load(self.file(""), None), making["func_name"])
            made, names = make(*[data[x] for x in making["input_args"]]), making["output_args"]
            data |= zip(names, made if len(names) > 1 else [made], strict=True)
        return {name: data[name] for name in self.info["input_args"]}

    def agrees(self, expected: np.ndarray, found: np.ndarray) -> bool:
        """The suite's own test: close in each element, or else in the norm."""
        if expected.shape != found.shape:
            return False
        if np.allclose(expected, found, self.info.get("rtol", 1e-5), self.info.get("atol", 1e-8)):
            return True
        error = np.linalg.norm(expected - found) / np.linalg.norm(expected)
        return bool(error < self.info.get("norm_error", 1e-5))


def _load(file: Path, swapped: str | None) -> ModuleType:
    tree = ast.parse(file.read_bytes(), file)
    for node in ast.walk(tree):
        for alias in node.names if swapped and isinstance(node, ast.Import) else ():
            if alias.name == "numpy":
                alias.name, alias.asname = swapped, alias.asname or "numpy"
    module = sys.modules[file.stem] = ModuleType(file.stem)
    module.__file__ = str(file)
    exec(compile(tree, file, "exec"), vars(module))
    return module


def programs(checkout: Path) -> list[Program]:
    found = []
    for file in sorted((checkout / "bench_info").glob("*.json")):
        info = json.loads(file.read_bytes())["benchmark"]
        folder = checkout / "npbench" / "benchmarks" / info["relative_path"]
        found.append(Program(file.stem, folder, info))
    return found
