"""Run NPBench's NumPy programs with the import swapped, beside NumPy and the suite's own ports.

Each result is checked against NumPy's by the suite's rule. A time is the median of the calls after
the first. The exit status is 1 if numbarray fails or gives a wrong result.
"""

import argparse
import importlib.util
import json
import multiprocessing
import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

from ..compare import hardware
from ..libraries import OURS
from ..summary import first_calls
from ..tables import Table, duration
from . import checkout, running
from .checkout import Program
from .running import MODULES, PEERS

# JAX keeps nothing on disk unless it is told to, nor does Numba.
CACHE_VARIABLES = "NUMBARRAY_CACHE_DIR", "CUPY_CACHE_DIR", "CUDA_CACHE_PATH"


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.npbench", description=__doc__)
    add = parser.add_argument
    add("checkout", type=Path, metavar="PATH", help="a checkout of spcl/npbench")
    add("--device", choices=list(PEERS), default="cpu")
    add(
        "--preset",
        choices=["S", "M", "L", "paper"],
        help="by default M on the CPU. On a GPU L, but S for programs that loop over elements",
    )
    add("-k", dest="pattern", default="", help="a regular expression for the programs' names")
    add("--peers", nargs="*", choices=list(MODULES), help="by default, all that are installed")
    add("--jit", action="store_true", help="decorate each program's entry point with jit")
    add("--empty-caches", action="store_true", help="start each program with no compiled kernel")
    add("--threads", type=int, default=1, help="CPU threads of every library but JAX (default: 1)")
    add("--jobs", type=int, default=1, help="programs that make their first calls side by side")
    add("--seconds", type=float, default=0.5, help="for which each library's calls are timed")
    add("--timeout", type=float, default=300, help="seconds for a program's first or timed calls")
    add("--json", type=Path, metavar="FILE", help="also write the results here")
    args = parser.parse_args(argv)
    if not (programs := checkout.programs(args.checkout)):
        parser.error(f"{args.checkout} is no checkout of NPBench: it has no bench_info/*.json")
    try:
        args.programs = [x for x in programs if re.search(args.pattern, x.name)]
    except re.error as error:
        parser.error(f"-k {args.pattern!r} is not a regular expression: {error}")
    if not args.programs:
        parser.error(f"no program matches {args.pattern!r}")
    if min(args.threads, args.jobs) < 1:
        parser.error("--threads and --jobs must be at least 1")
    if min(args.seconds, args.timeout) <= 0:
        parser.error("--seconds and --timeout must be above 0")
    if args.json and not args.json.parent.is_dir():
        parser.error(f"--json: there is no folder {args.json.parent}")
    installed = [x for x in PEERS[args.device] if importlib.util.find_spec(MODULES[x])]
    args.peers = installed if args.peers is None else args.peers
    if missing := set(args.peers) - set(installed):
        parser.error(f"not installed, or not for the {args.device}: {', '.join(sorted(missing))}")
    return args


class Job:
    def __init__(self, program: Program, args: argparse.Namespace) -> None:
        usual = "M" if args.device == "cpu" else "S" if program.name in checkout.LOOPING else "L"
        preset = args.preset or usual
        self.row: dict[str, Any] = {"name": program.name, "preset": preset}
        self.row |= {"first": {}, "seconds": {}, "errors": {}}
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        given = program, preset, args.device, args.peers, args.threads, args.jit, theirs
        self._process = context.Process(target=running.run, args=given, daemon=True)
        self._caches = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        if args.empty_caches:
            os.environ.update({name: f"{self._caches.name}/{name}" for name in CACHE_VARIABLES})
        self._process.start()
        theirs.close()

    def wait(self, deadline: float) -> bool:
        """Return whether the process has finished its phase. If not, it is ended."""
        try:
            while self._pipe.poll(max(0.0, deadline - time.monotonic())):
                news, is_last = self._pipe.recv()
                self.row |= news
                if is_last:
                    return True
            problem = "it ran out of time"
        except EOFError:
            problem = "its process ended"
        self.stop()
        self.row["errors"]["run"] = problem
        return False

    def time(self, seconds: float, timeout: float) -> None:
        self._pipe.send(seconds)
        self.wait(time.monotonic() + timeout)
        self.stop()

    def stop(self) -> None:
        self._process.kill()
        self._process.join()
        self._caches.cleanup()


def speedups(rows: list[dict[str, Any]], peer: str) -> dict[str, float]:
    pairs = {row["name"]: row["seconds"] for row in rows}
    return {name: x[peer] / x[OURS] for name, x in pairs.items() if peer in x and OURS in x}


def cells(row: dict[str, Any], peers: list[str]) -> list[str]:
    def timing(library: str) -> str:
        if library not in row["seconds"]:
            return "FAILED" if library in row["errors"] or "run" in row["errors"] else "-"
        return f"{duration(row['seconds'][library])} ({duration(row['first'][library])})"

    ratios = [speedups([row], peer).get(row["name"]) for peer in peers]
    overs = ["-" if ratio is None else f"{ratio:.2f}x" for ratio in ratios]
    return [row["name"], row["preset"], *map(timing, (OURS, *peers)), *overs]


def main(argv: list[str] | None = None) -> int:
    args, rows = parse_arguments(argv), []
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Or JAX takes most of a GPU.
    print(f"{args.device}: the time of a call, and in brackets that of the first.")
    columns = {"Program": 24, "Preset": 0, **dict.fromkeys((OURS, *args.peers), 19)}
    table = Table(columns | {f"Over {peer}": 0 for peer in args.peers})
    results = {"device": args.device, "hardware": args.json and hardware(args.device)}
    results |= {"threads": args.threads, "jit": args.jit, "empty_caches": args.empty_caches}
    results["programs"] = rows
    for first in range(0, len(args.programs), args.jobs):
        jobs = [Job(program, args) for program in args.programs[first : first + args.jobs]]
        deadline = time.monotonic() + args.timeout
        for job, is_ready in [(job, job.wait(deadline)) for job in jobs]:
            if is_ready:
                job.time(args.seconds, args.timeout)
            table.print_row(*cells(job.row, args.peers))
            rows.append(job.row)
            if args.json:
                args.json.write_text(json.dumps(results, indent=1) + "\n")

    print()
    for row in rows:
        for library, problem in row["errors"].items():
            print(f"{row['name']}, {library}: {problem}")
    if unreplayed := [row["name"] for row in rows if "unreplayed" in row]:
        print(f"Not replayed: {', '.join(unreplayed)}.")
    for peer in args.peers:
        if ratios := speedups(rows, peer):
            worst = min(ratios, key=ratios.__getitem__)
            print(
                f"Over {peer}: {statistics.geometric_mean(ratios.values()):.2f}x, the geometric "
                f"mean of {len(ratios)}. The median is {statistics.median(ratios.values()):.2f}x, "
                f"and the lowest is {worst}, at {ratios[worst]:.2f}x."
            )
    for library in (OURS, *args.peers):
        if seconds := first_calls(results, library):
            print(f"The median first call of {library}: {duration(statistics.median(seconds))}.")
    right = sum(OURS in row["seconds"] for row in rows)
    print(f"{right} of {len(rows)} programs ran and were right.")
    return int(right < len(rows))


if __name__ == "__main__":
    sys.exit(main())
