"""numbarray and its peers behind one interface."""

import importlib
import operator
import string
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

import numbarray as na
from numbarray._ops.matmul import matmul

from . import formulas, per_call, programs
from .case import Case, Input
from .inputs import host_array

OURS = "numbarray"


def _nothing() -> None:
    pass


def _bound(formula: Callable[..., Any], xp: Any) -> Callable[..., Any]:
    return lambda *arrays: formula(xp, *arrays)


@dataclass
class Library:
    name: str
    version: str
    xp: Any  # The library's functions under NumPy's names.
    upload: Callable[[np.ndarray], Any]  # Always copies.
    download: Callable[[Any], Any]  # To ordinary host memory.
    empty: Callable[..., Any]  # Of float32, on the device.
    normal: Callable[[int], Any]  # The same.
    synchronize: Callable[[], object] = _nothing
    empty_cache: Callable[[], object] = _nothing
    lacks: tuple[str, ...] = ()  # Dtypes.
    fuse: Callable[[Any], Any] = lambda formula: formula
    nn: Any = None
    matmul_at_tier: Callable[[int | None], Callable[[Any, Any], Any]] = lambda _: operator.matmul
    is_variant: bool = False  # Another way to run a library, timed only where a target names it.
    _uploaded: dict[tuple[Input, int], Any] = field(default_factory=dict)

    def can_run(self, case: Case) -> bool:
        if self.is_variant:
            return case.target is not None and self.name in case.target.peers
        has_functions = self.nn is not None or "nn." not in case.statement
        return has_functions and case.inputs[0].dtype not in self.lacks

    def scope(self, case: Case) -> dict[str, Any]:
        """The names that a statement sees. Inputs shared with the previous case are reused."""
        keys = [(operand, position) for position, operand in enumerate(case.inputs)]
        kept = {key: self._uploaded[key] for key in keys if key in self._uploaded}
        self._uploaded = {}
        self.empty_cache()
        arrays = {key: kept[key] if key in kept else self._input(*key) for key in keys}
        if case.updates is None:
            self._uploaded = arrays
        self.synchronize()
        inputs = dict(zip(string.ascii_lowercase, arrays.values(), strict=False))
        if "keys" in case.statement:
            inputs["keys"] = per_call.new_keys()
        return self.names() | inputs | {"matmul": self.matmul_at_tier(case.tier)}

    def names(self) -> dict[str, Any]:
        """What every statement sees beside its inputs."""
        return {
            "xp": self.xp,
            "np": np,
            "upload": self.upload,
            "download": self.download,
            "empty": self.empty,
            "normal": self.normal,
            "nn": self.nn,
            **{f.__name__: self.fuse(_bound(f, self.xp)) for f in formulas.FUSABLE},
            **{f.__name__: _bound(f, self.xp) for f in programs.PROGRAMS},
            **{f"fused_{f.__name__}": self.fuse(_bound(f, self.xp)) for f in programs.PROGRAMS},
        }

    def _input(self, operand: Input, position: int) -> Any:
        host = host_array(operand, position)
        return host if operand.on_host else self.upload(host)


def numbarray_library(device: str) -> Library:
    controls = getattr(na, device)
    return Library(
        OURS,
        na.__version__,
        na,
        lambda host: na.array(host, device=device),
        na.asnumpy,
        partial(na.empty, dtype=na.float32, device=device),
        partial(na.random.default_rng(0).standard_normal, dtype=na.float32, device=device),
        controls.synchronize,
        controls.empty_cache,
        fuse=na.fuse,
        nn=na.nn,
        matmul_at_tier=lambda tier: lambda a, b: matmul(a, b, None, tier),
    )


def numpy_library() -> Library:
    empty = partial(np.empty, dtype=np.float32)
    normal = partial(np.random.default_rng(0).standard_normal, dtype=np.float32)
    return Library("NumPy", np.__version__, np, np.array, np.asarray, empty, normal)


def torch_library(device: str) -> Library | None:
    torch = _import_if_installed("torch")
    if torch is None or (device == "cuda" and not torch.cuda.is_available()):
        return None
    torch.set_float32_matmul_precision("highest")  # No TF32.
    xp = _renamed(
        torch,
        max=torch.amax,  # torch.max along an axis finds the indices too.
        min=torch.amin,
        sort=lambda x: torch.sort(x).values,
        transpose=torch.permute,
        var=partial(torch.var, correction=0),
        copy=torch.clone,
        astype=torch.Tensor.to,
        ascontiguousarray=torch.Tensor.contiguous,
    )

    def upload(host: np.ndarray) -> Any:
        if host.dtype == na.bfloat16:  # PyTorch does not know NumPy's.
            return upload(host.view(np.int16)).view(torch.bfloat16)
        return torch.from_numpy(host).to(device, copy=True)

    hooks = (torch.cuda.synchronize, torch.cuda.empty_cache) if device == "cuda" else ()
    return Library(
        "PyTorch",
        str(torch.__version__),
        xp,
        upload,
        torch.Tensor.cpu,
        partial(torch.empty, dtype=torch.float32, device=device),
        partial(torch.randn, dtype=torch.float32, device=device),
        *hooks,
        nn=SimpleNamespace(
            gelu=torch.nn.functional.gelu,
            softmax=partial(torch.softmax, dim=-1),
            layer_norm=lambda x, *affine: torch.nn.functional.layer_norm(x, x.shape[-1:], *affine),
        ),
    )


def compiling(eager: Library) -> Library:
    import torch

    def fuse(formula: Any) -> Any:
        torch.compiler.reset()  # Or after a few shapes it would stop compiling.
        return torch.compile(formula, dynamic=False, fullgraph=True)

    return replace(eager, name="torch.compile", fuse=fuse, is_variant=True, _uploaded={})


def unfused(ours: Library) -> Library:
    return replace(ours, name="unfused", fuse=lambda f: f, is_variant=True, _uploaded={})


def cupy_library() -> Library | None:
    cupy = _import_if_installed("cupy")
    if cupy is None or not cupy.is_available():
        return None
    return Library(
        "CuPy",
        cupy.__version__,
        _renamed(
            cupy,
            astype=lambda array, dtype: array.astype(dtype),
            arange=lambda count, device: cupy.arange(count),
        ),
        cupy.array,
        cupy.asnumpy,
        partial(cupy.empty, dtype=cupy.float32),
        partial(cupy.random.standard_normal, dtype=cupy.float32),
        cupy.cuda.runtime.deviceSynchronize,
        cupy.get_default_memory_pool().free_all_blocks,
        lacks=("bfloat16",),
    )


def installed_peers(device: str) -> list[Library]:
    """The peers that can compute on the device, the most trusted first."""
    if device == "cpu":
        found = [numpy_library(), torch_library(device), unfused(numbarray_library(device))]
    else:
        found = [eager := torch_library(device), cupy_library(), eager and compiling(eager)]
    return [library for library in found if library]


def limit_threads(count: int) -> None:
    """Call this after `installed_peers`: only pools that are already loaded can be limited."""
    from threadpoolctl import threadpool_limits  # Not in asv's environments.

    na.set_num_threads(count)
    if torch := _import_if_installed("torch"):
        torch.set_num_threads(count)
    threadpool_limits(count)


def _import_if_installed(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError:
        return None


def _renamed(module: ModuleType, **names: Any) -> SimpleNamespace:
    return SimpleNamespace(**(vars(module) | names))
