"""A short program's first run, with an empty kernel cache: `python -m benchmarks.first_run`."""

import argparse
import os
import subprocess
import sys
import tempfile
import time

from .tables import Table, duration

PROGRAMS = "image_pipeline", "cnn_step", "n_body"


def seconds(program: str, library: str, **variables: str) -> float:
    """From the launch of a new process to its exit."""
    code = f"import {library} as np, benchmarks.first_programs as p; float(p.{program}(np))"
    start = time.perf_counter()
    subprocess.run([sys.executable, "-c", code], env=os.environ | variables, check=True)
    return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    device = parser.parse_args().device
    table = Table({"Program": 16} | dict.fromkeys(["NumPy", "First run", "Second run"], 10))
    for program in PROGRAMS:
        with tempfile.TemporaryDirectory() as cache:
            variables = {"NUMBARRAY_CACHE_DIR": cache, "NUMBARRAY_DEVICE": device}
            ours = [seconds(program, "numbarray", **variables) for _ in range(2)]
        table.print_row(program, *map(duration, (seconds(program, "numpy"), *ours)))


if __name__ == "__main__":
    main()
