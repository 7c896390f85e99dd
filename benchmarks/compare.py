"""Check numbarray's results, and print its times beside those of the installed peers.

A speed-up is the time of the fastest peer that the target names, over numbarray's. The exit
status is 1 if a case fails or gives a wrong result; a missed target only shows in the table.
"""

import argparse
import dataclasses
import json
import re
import sys
import time
import traceback
from pathlib import Path
from typing import Any

import numbarray as na
from numbarray.cpu._kernels import processor

from .case import Case
from .cases import CASES
from .libraries import limit_threads
from .measuring import Comparison, kernel_delays
from .summary import SUMMARY_COLUMNS, summary_rows
from .tables import DelayTable, SpeedTable, Table

FIRST_CALL = "first call"


def parse_arguments(argv: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.compare", description=__doc__)
    parser.add_argument("--device", choices=list(CASES), default="cpu")
    parser.add_argument(
        "-k",
        dest="pattern",
        default="",
        help="run only the cases whose names or groups match this regular expression, such as "
        f"'sum|Programs'; the compile and load times go by the name '{FIRST_CALL}'",
    )
    parser.add_argument(
        "--threads", type=int, default=1, help="CPU threads of every library (default: 1)"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write the results here")
    args = parser.parse_args(argv)
    groups = {name: case.group for name, case in CASES[args.device].items()} | {FIRST_CALL: ""}
    try:
        names = [
            name
            for name, group in groups.items()
            if re.search(args.pattern, name) or re.match(args.pattern, group)
        ]
    except re.error as error:
        parser.error(f"-k {args.pattern!r} is not a regular expression: {error}")
    if not names:
        parser.error(f"no {args.device} case matches {args.pattern!r}")
    if args.threads < 1:
        parser.error(f"--threads must be at least 1, got {args.threads}")
    if args.json and not args.json.parent.is_dir():
        parser.error(f"--json: there is no folder {args.json.parent}")
    try:
        na.empty(0, device=args.device)
    except RuntimeError as error:  # Says why the device is missing.
        parser.error(str(error))
    args.names = names
    return args


def failure(name: str, error: Exception) -> dict[str, Any]:
    traceback.print_exception(error, limit=-4)
    return {"name": name, "error": f"{type(error).__name__}: {error}"}


def run_cases(comparison: Comparison, cases: list[Case]) -> list[dict[str, Any]]:
    with_bandwidth = any(case.target and case.target.bandwidth for case in cases)
    if with_bandwidth:
        comparison.measure_device_copy()
    if rate := comparison.copy_bytes_per_second:
        print(f"A device copy reads and writes {rate / 1e9:.0f} GB/s in all.")
    table = SpeedTable([library.name for library in comparison.libraries], with_bandwidth)
    rows = []
    for case in cases:
        try:
            measurement = comparison.measure(case)
        except Exception as error:
            table.print_row(case.name, "FAILED")
            rows.append(failure(case.name, error))
        else:
            table.add(measurement)
            rows.append(dataclasses.asdict(measurement))
    return rows


def run_first_calls(device: str) -> list[dict[str, Any]]:
    table = DelayTable()
    try:
        delays = kernel_delays(device)
    except Exception as error:
        table.print_row(FIRST_CALL, "FAILED")
        return [failure(FIRST_CALL, error)]
    for delay in delays:
        table.add(delay)
    return [dataclasses.asdict(delay) for delay in delays]


def hardware(device: str) -> str:
    if device == "cpu":
        return f"CPU ({processor.identity()[1]})"
    where = na.empty(0, device=device).device
    return where._backend.gpus[where.index].name


def main(argv: list[str] | None = None) -> int:
    args = parse_arguments(argv)
    start = time.perf_counter()
    comparison = Comparison(args.device, args.threads if args.device == "cpu" else 1)
    versions = {library.name: library.version for library in comparison.libraries}
    title = f"{args.device}: " + ", ".join(f"{name} {v}" for name, v in versions.items())
    if args.device == "cpu":
        limit_threads(args.threads)
        title += f"; threads: {args.threads}"
    print(title, flush=True)

    cases = [case for name, case in CASES[args.device].items() if name in args.names]
    speeds = run_cases(comparison, cases) if cases else []
    delays = run_first_calls(args.device) if FIRST_CALL in args.names else []

    results = {
        "device": args.device,
        "hardware": hardware(args.device),
        "threads": args.threads,
        "versions": versions,
        "copy_bytes_per_second": comparison.copy_bytes_per_second,
        "cases": speeds,
        "first_calls": delays,
    }
    if rows := summary_rows(results):
        summary = Table(SUMMARY_COLUMNS)
        for row in rows:
            summary.print_row(*row)
    verdicts = [row["met"] for row in speeds + delays if row.get("met") is not None]
    failed = [row["name"] for row in speeds + delays if "error" in row]
    elapsed = time.perf_counter() - start
    print(f"\n{sum(verdicts)} of {len(verdicts)} targets met, in {elapsed:.0f} s.")
    if failed:
        print("Failed:", ", ".join(failed))
    if args.json:
        args.json.write_text(json.dumps(results, indent=1) + "\n")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
