"""One program under each library, in a process of its own."""

import statistics
import time
import traceback
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np

import numbarray as na
from numbarray._fast import entry_points

from ..libraries import OURS, limit_threads
from .checkout import Program

PEERS = {"cpu": ("NumPy", "Numba", "JAX"), "cuda": ("NumPy", "CuPy", "JAX")}
MODULES = {"NumPy": "numpy", "Numba": "numba", "JAX": "jax", "CuPy": "cupy"}
MOST_CALLS, LONG_SECONDS = 99, 1


class Port(NamedTuple):
    function: Callable[..., Any]
    upload: Callable[[np.ndarray], Any] = np.copy
    download: Callable[[Any], Any] = np.asarray
    wait: Callable[[Any], object] = lambda result: None
    empty_cache: Callable[[], object] = lambda: None


def _port(program: Program, library: str, device: str, is_compiled: bool) -> Port | None:
    if library == OURS:
        controls = getattr(na, device)
        function = program.function("numpy", swapped="numbarray")
        function = na.jit(function) if is_compiled else function
        return Port(
            function, na.array, na.asnumpy, lambda _: controls.synchronize(), controls.empty_cache
        )
    name = "numba_n" if library == "Numba" else MODULES[library]
    if not program.file(name).exists():
        return None
    if library == "CuPy":
        import cupy

        wait, pool = cupy.cuda.runtime.deviceSynchronize, cupy.get_default_memory_pool()
        return Port(
            program.function(name), cupy.array, cupy.asnumpy, lambda _: wait(), pool.free_all_blocks
        )
    if library == "JAX":
        import jax

        jax.config.update("jax_enable_x64", True)
        jax.config.update("jax_platforms", device)
        return Port(program.function(name), jax.numpy.array, np.asarray, jax.block_until_ready)
    return Port(program.function(name))


def _call(program: Program, port: Port, inputs: dict[str, Any]) -> tuple[float, list[Any]]:
    """The time of one call on fresh copies, and its results followed by the arrays it writes."""
    arrays = program.info["array_args"]
    given = {name: port.upload(x) if name in arrays else x for name, x in inputs.items()}
    port.wait(given)
    start = time.perf_counter()
    port.wait(result := port.function(*given.values()))
    seconds = time.perf_counter() - start
    results = [] if result is None else [*result] if isinstance(result, tuple | list) else [result]
    return seconds, results + [given[name] for name in program.info.get("output_args", ())]


def _check(program: Program, library: str, expected: list[Any], found: list[Any]) -> None:
    # Some of the suite's ports return fewer results than its NumPy programs do.
    if library == "JAX":  # It cannot write its arguments, and returns new arrays for them.
        found = found[: len(found) - len(program.info.get("output_args", ()))]
    for number, (ours, theirs) in enumerate(zip(expected, found, strict=library == OURS)):
        if not program.agrees(np.asarray(ours), theirs):
            raise ArithmeticError(f"result {number} differs from NumPy's")


def _median_seconds(
    program: Program, ports: dict[str, Port], inputs: dict[str, Any], enough: float
) -> dict[str, float]:
    """The libraries take turns, each until it has had `enough` seconds with its copying.

    The first of these calls fills a memory pool, so there are three at least, unless they are long.
    """
    times: dict[str, list[float]] = {library: [] for library in ports}
    spent = dict.fromkeys(ports, 0.0)
    for done in range(MOST_CALLS):
        for library in ports:
            if spent[library] >= enough and (done >= 3 or times[library][0] > LONG_SECONDS):
                continue
            start = time.perf_counter()
            times[library].append(_call(program, ports[library], inputs)[0])
            spent[library] += time.perf_counter() - start
    return {library: statistics.median(seconds) for library, seconds in times.items()}


def run(
    program: Program,
    preset: str,
    device: str,
    libraries: list[str],
    threads: int,
    is_compiled: bool,
    pipe: Connection,
) -> None:
    """Make each library's first call and check it. Then wait for a turn, and time later calls.

    The row so far is sent after each step, with whether that step was the last of its phase.
    """
    warnings.simplefilter("ignore", RuntimeWarning)  # Some programs overflow, in NumPy too.
    na.set_default_device(device)
    limit_threads(threads)
    row: dict[str, Any] = {"first": {}, "seconds": {}, "errors": {}}
    inputs, ports, expected = program.inputs(preset), {}, []
    for library in dict.fromkeys(["NumPy", OURS, *libraries]):
        try:
            if port := _port(program, library, device, is_compiled):
                with warnings.catch_warnings(record=True) as caught:
                    seconds, results = _call(program, port, inputs)
                for warning in (x for x in caught if x.category is na.ReplayWarning):
                    row["unreplayed"] = str(warning.message).splitlines()[0]
                results = [*map(port.download, results)]
                expected = results if library == "NumPy" else expected
                if library not in ("NumPy", OURS):  # A port that differs is timed all the same.
                    row["first"][library], ports[library] = seconds, port
                _check(program, library, expected, results)
                if library == OURS and is_compiled:  # Only a later call is a replay.
                    results = [*map(port.download, _call(program, port, inputs)[1])]
                    _check(program, library, expected, results)
                row["first"][library], ports[library] = seconds, port
        except Exception as error:
            row["errors"][library] = f"{type(error).__name__}: {error}".splitlines()[0]
            if library == OURS:
                traceback.print_exception(error, limit=-4)
        if library in ports:
            ports[library].empty_cache()
        pipe.send((row, False))
    expected = results = []
    entry_points.load()  # Or it might be compiled while the later calls are timed.
    pipe.send((row, True))
    timed = {library: port for library, port in ports.items() if library in (OURS, *libraries)}
    row["seconds"] = _median_seconds(program, timed, inputs, enough=pipe.recv())
    pipe.send((row, True))
