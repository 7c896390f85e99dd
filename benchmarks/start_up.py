"""Times a new process up to its first results, with a warm kernel cache.

python -m benchmarks.start_up --device cpu
"""

import argparse
import json
import statistics
import subprocess
import sys
import time

from .tables import Table

# Each step prints the time of day, so that the first includes the interpreter's own start.
PROGRAM = """
import json, sys, time
marks = {"python": time.time()}
import numpy
marks["import numpy"] = time.time()
import numbarray as na
marks["import numbarray"] = time.time()
x = na.ones((100, 100), na.float32, device=sys.argv[1])
assert (x + x)[0, 0].item() == 2
marks["first result: x + x"] = time.time()
assert x.sum().item() == 10_000
marks["x.sum()"] = time.time()
assert (x @ x)[0, 0].item() == 100
marks["x @ x"] = time.time()
print(json.dumps([marks, na.kernel_stats()["compiled"]]))
"""


def start(device: str) -> tuple[dict[str, float], int]:
    """The seconds from a process's launch to each step's end, and the kernels that it compiled."""
    began = time.time()
    marks, compiled = json.loads(subprocess.check_output([sys.executable, "-c", PROGRAM, device]))
    return {step: at - began for step, at in marks.items()}, compiled


def main() -> None:
    parser = argparse.ArgumentParser(description=(__doc__ or "").partition("\n")[0])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--repeats", type=int, default=9)
    options = parser.parse_args()
    start(options.device)  # It fills the cache.
    runs = [start(options.device) for _ in range(max(options.repeats, 1))]
    if any(compiled for _, compiled in runs):
        sys.exit("The kernel cache is not in use: `python -m numbarray info` says why.")
    table = Table({"Seconds since launch": 22, "Median": 0, "Best": 5})
    for step in runs[0][0]:
        seconds = [marks[step] for marks, _ in runs]
        table.print_row(step, f"{statistics.median(seconds):.3f}", f"{min(seconds):.3f}")


if __name__ == "__main__":
    main()
