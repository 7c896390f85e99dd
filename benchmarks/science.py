"""FFTs, factorizations, distributions and selection: `python -m benchmarks.science`."""

import argparse
import re
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

import numbarray as na

from . import science_programs as programs
from .libraries import (
    OURS,
    Library,
    cupy_library,
    limit_threads,
    numbarray_library,
    numpy_library,
    torch_library,
)
from .tables import VERDICTS, Table, duration
from .timing import Stopwatch, median_seconds

RANDOM = np.random.default_rng(0)


class Case(NamedTuple):
    name: str
    statement: str  # On the inputs a, b and c.
    inputs: Callable[[], list[np.ndarray]]
    targets: tuple[float | None, float | None]  # On a GPU, and on one CPU thread.
    compared: str = "x"  # What must agree with the peer's, of the result x.
    in_torch: str | None = None


def normal(*shapes: tuple[int, ...], dtype: str = "d") -> list[np.ndarray]:
    parts = 1 + dtype.isupper()
    return [
        RANDOM.standard_normal((*shape[:-1], shape[-1] * parts), dtype.lower()).view(dtype)
        for shape in shapes
    ]


def system(*shape: int) -> list[np.ndarray]:
    """Symmetric and positive definite matrices, with a right side for each."""
    n = shape[-1]
    a, b = normal((*shape, n), (*shape, 1))
    return [(a + a.mT) / (4 * n**0.5) + 3 * np.eye(n), b]


def flow(n: int) -> list[np.ndarray]:
    return [*normal((n, n)), np.fft.rfftfreq(n, 1 / n), np.fft.fftfreq(n, 1 / n)[:, None]]


def tracks(count: int) -> list[np.ndarray]:
    return [*normal((20, count, 3)), np.eye(6) + 0.1 * np.eye(6, k=3), np.eye(3, 6)]


def _transforms(is_gpu: bool) -> Iterator[Case]:
    long, prime, side, edge = (
        (2**24, 4_000_037, 4096, 256) if is_gpu else (2**20, 100_003, 1024, 96)
    )
    for name, shape, dtype in [
        *(("fft", (long,), "F"), ("ifft", (long,), "D"), ("fft", (prime,), "D")),
        *(("rfft", (side, side), "f"), ("fft2", (side, side), "F"), ("rfft2", (side, side), "d")),
        *(("irfft2", (side, side // 2 + 1), "D"), ("fftn", (edge,) * 3, "F")),
    ]:
        # CuPy's answer is not NumPy's for a spectrum that is not Hermitian.
        make = partial(normal, shape, dtype=dtype)
        inputs = make if name != "irfft2" else lambda: [np.fft.rfft2(*normal((side, side)))]
        label = f"{name}, {' x '.join(map(str, shape))} {np.dtype(dtype)}"
        yield Case(label, f"xp.fft.{name}(a)", inputs, (0.95, 0.95))
    for name, dtype in (("fft", "D"), ("rfft", "d")):
        yield Case(
            f"{name}, 1024", f"xp.fft.{name}(a)", partial(normal, (1024,), dtype=dtype), (1.5, 0.7)
        )


def _factorizations(is_gpu: bool) -> Iterator[Case]:
    def case(name: str, shape: tuple[int, ...], targets: Any) -> Case:
        statement = f"xp.linalg.{name}(a{', b' * (name == 'solve')})"
        compared = {"qr": "abs(x[1])", "eigh": "x[0]", "svd": "x[1]", "slogdet": "x[1]"}
        label = f"{name}, {' of '.join(map(str, shape))}²"
        return Case(label, statement, partial(system, *shape), targets, compared.get(name, "x"))

    for name in ("cholesky", "solve", "inv", "slogdet", "qr", "eigh", "svd"):
        sizes = (512, 2048, 8192)[: 1 + (name != "svd" or is_gpu) + (is_gpu and name != "svd")]
        yield from (case(name, (n,), (0.95, 0.95)) for n in sizes)
    tall = partial(normal, (4096, 512), (4096,))
    yield Case("lstsq, 4096 x 512", "xp.linalg.lstsq(a, b, None)", tall, (0.95, 0.95), "x[0]")
    for n, targets in ((3, (10, 5)), (6, (3, 3)), (32, (1, 1))):
        yield case("solve", (10**5, n), targets)
    yield from (case(name, (10**5, 3), (3, 3)) for name in ("eigh", "svd"))
    yield from (case(name, (10**5, 6), (None, None)) for name in ("inv", "det", "cholesky", "eigh"))
    yield case("solve", (4,), (None, None))


def _draws_and_selections(is_gpu: bool) -> Iterator[Case]:
    for name, given in [
        *(("gamma", "2.5, 2"), ("gamma", "0.5, 2"), ("beta", "2, 5"), ("poisson", "4")),
        *(("poisson", "100"), ("binomial", "20, 0.3"), ("binomial", "1000, 0.3")),
    ]:
        statement = f"rng.{name}({given}, size=10**7)"
        yield Case(f"{name}({given}), 10^7", statement, list, (1, 1), "x.mean() + x.std()")
    for label, shape in (("64M", (2**26,)), ("4096 rows of 16384", (4096, 16384))):
        values = partial(normal, shape, dtype="f")
        yield Case(
            f"top_k of 10, {label}", "top_k(a, 10)", values, (1, 0.9), "x[0]", "xp.topk(a, 10)"
        )
        in_torch = "xp.median(a)" if len(shape) == 1 else "xp.median(a, -1)"
        yield Case(f"median, {label}", "xp.median(a, axis=-1)", values, (1, 0.9), in_torch=in_torch)


def _programs(is_gpu: bool) -> Iterator[Case]:
    def sites(n: int) -> list[np.ndarray]:
        return normal((n, 4), (n,), (n // 4, 4))

    for name, inputs, sizes in [
        ("navier_stokes", flow, (128, 1024 if is_gpu else 256)),
        ("gaussian_process", sites, (256, 4096 if is_gpu else 2048)),
        ("kalman", tracks, (1000, 10**5 if is_gpu else 10**4)),
    ]:
        for size in sizes:
            make, call = partial(inputs, size), f"{name}(xp, a, b, c)"
            yield Case(f"{name}, {size}", call, make, (1, 1))
            yield Case(
                f"{name}, {size}, jit", f"jit_{call}", make, (1.5 if size == sizes[0] else 1, 1)
            )


def cases(is_gpu: bool) -> Iterator[Case]:
    for group in (_transforms, _factorizations, _draws_and_selections, _programs):
        yield from group(is_gpu)


def _top_k(xp: Any, a: Any, k: int) -> tuple[Any, Any]:
    """For the libraries that lack it."""
    some = xp.argpartition(a, a.shape[-1] - k, axis=-1)[..., -k:]
    order = xp.argsort(-xp.take_along_axis(a, some, -1), axis=-1)
    indices = xp.take_along_axis(some, order, -1)
    return xp.take_along_axis(a, indices, -1), indices


def _scope(library: Library, inputs: list[np.ndarray]) -> dict[str, Any]:
    xp, is_ours = library.xp, library.name == OURS
    scope = {"xp": xp, "top_k": getattr(xp, "top_k", partial(_top_k, xp))}
    if library.name != "PyTorch":
        scope["rng"] = xp.random.default_rng(0)
    for function in (programs.navier_stokes, programs.gaussian_process, programs.kalman):
        scope[function.__name__] = function
        scope[f"jit_{function.__name__}"] = na.jit(function, strict=True) if is_ours else function
    return scope | dict(zip("abc", map(library.upload, inputs), strict=False))


def measure(case: Case, device: str, libraries: list[Library]) -> tuple[float, dict[str, float]]:
    """The first call's seconds, and each library's. The first two must agree."""
    inputs, watches, found, first = case.inputs(), {}, [], 0.0
    for library in libraries:
        if statement := case.in_torch if library.name == "PyTorch" else case.statement:
            library.empty_cache()
            scope, start = _scope(library, inputs), time.perf_counter()
            result = eval(statement, scope)
            library.synchronize()
            first = first or time.perf_counter() - start
            if len(found) < 2:
                found.append(library.download(eval(case.compared, {"x": result})))
            watches[library.name] = Stopwatch(statement, scope, library.synchronize)
    share = 2e-3 if "rng" in case.statement else np.finfo(found[0].dtype).eps ** 0.6
    assert abs(found[0] - found[-1]).max() <= share * abs(found[-1]).max(), case.name
    return first, median_seconds(watches, device)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("-k", default="", help="a regular expression for the cases' names")
    args = parser.parse_args()
    is_gpu = args.device == "cuda"
    peers = [cupy_library(), torch_library("cuda")] if is_gpu else [numpy_library()]
    if not peers[0]:
        parser.error("a GPU is timed beside CuPy, which is not installed or finds no card")
    limit_threads(1)
    na.set_default_device(args.device)
    libraries = [numbarray_library(args.device), *filter(None, peers)]
    columns = [OURS, "Peer", "Its time", "Speed-up", "Target", "Met", "First call"]
    table = Table({"Case": 36} | dict.fromkeys(columns, 8))
    for case in cases(is_gpu):
        if re.search(args.k, case.name):
            first, seconds = measure(case, args.device, libraries)
            ours, peer = seconds.pop(OURS), min(seconds, key=seconds.__getitem__)
            ratio, target = seconds[peer] / ours, case.targets[not is_gpu]
            verdict = f"{target}x" if target else "-", VERDICTS[target and ratio >= target]
            times = duration(ours), peer, duration(seconds[peer]), f"{ratio:.2f}x"
            table.print_row(case.name, *times, *verdict, duration(first))


if __name__ == "__main__":
    main()
