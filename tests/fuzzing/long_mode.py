"""The long mode: many themes in several processes, carrying on past failures."""

import argparse
import faulthandler
import itertools
import multiprocessing
import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool

import numbarray as na

from .themes import OPERATIONS_PER_THEME, Failure, run_theme


def _start_worker(device):
    faulthandler.enable()
    na.set_default_device(device)


def _work(seed, theme, operations):
    before = na.kernel_stats()["compiled"]
    return *run_theme(seed, theme, operations), na.kernel_stats()["compiled"] - before


class Tally:
    def __init__(self):
        self.counts, self.failures = Counter(), Counter()
        self.compiled, self.start = 0, time.monotonic()

    @property
    def seconds(self):
        return time.monotonic() - self.start

    def add(self, counts, failures, compiled):
        self.counts += counts
        self.compiled += compiled
        for failure in failures:
            if failure.summary not in self.failures:
                print(f"\nFAILED {failure.report}", flush=True)
            self.failures[failure.summary] += 1

    def __str__(self):
        return (
            f"{self.counts.total():,} operations, {self.failures.total()} failures, "
            f"{self.compiled:,} kernels compiled, {self.seconds:.0f} s"
        )

    def print_totals(self):
        for position, title in enumerate(("kind", "dtype")):
            totals = Counter()
            for key, count in self.counts.items():
                totals[key[position]] += count
            print(f"By {title}:", ", ".join(f"{key} {n:,}" for key, n in totals.most_common()))
        for summary, count in self.failures.most_common():
            print(f"{count:6} x {summary}")
        print(self)


def _run(options, themes, tally):
    """Hand out themes until enough is done. A process that dies ends only this pool."""
    context, running = multiprocessing.get_context("spawn"), {}
    share = min(options.operations, OPERATIONS_PER_THEME)
    with ProcessPoolExecutor(options.jobs, context, _start_worker, (options.device,)) as pool:
        while True:
            while (
                len(running) < options.jobs
                and tally.counts.total() + len(running) * share < options.operations
                and tally.seconds < options.seconds
                and (theme := next(themes, None)) is not None
            ):
                running[pool.submit(_work, options.seed, theme, share)] = theme
            if not running:
                return True
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                try:
                    tally.add(*future.result())
                except BrokenProcessPool:
                    summary = f"a process died in one of the themes {sorted(running.values())}"
                    tally.add(Counter(), [Failure(summary, summary)], 0)
                    return False
                if (theme := running.pop(future)) % 10 == 0:
                    print(f"theme {theme}: {tally}", flush=True)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.fuzzing", description=__doc__)
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--operations", type=int, default=100_000)
    parser.add_argument("--jobs", type=int, default=1, help="how many processes")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=float, default=float("inf"), help="start no theme later")
    parser.add_argument("--theme", type=int, nargs="+", help="run only these, as a failure names")
    options = parser.parse_args()
    themes, tally = iter(options.theme or itertools.count()), Tally()
    for _ in range(5):
        if _run(options, themes, tally):
            break
    tally.print_totals()
    return bool(tally.failures)
