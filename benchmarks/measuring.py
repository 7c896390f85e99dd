"""Measures cases and judges them against their targets."""

import tempfile
from dataclasses import dataclass, replace
from typing import Any

import numbarray as na
from numbarray._fast import entry_points

from . import cases
from .case import Case, Target
from .checking import check
from .first_call import first_calls
from .inputs import host_array
from .libraries import OURS, Library, installed_peers, numbarray_library, numpy_library
from .timing import Stopwatch, median_seconds


@dataclass
class Measurement:
    name: str
    group: str
    seconds: dict[str, float]  # By library.
    speedup: float | None
    bandwidth: float | None  # As a share of a device copy's.
    target: Target | None
    met: bool | None  # None without a target, or without the peers to judge by.


@dataclass
class KernelDelay:
    name: str
    seconds: float
    target_seconds: float | None
    met: bool | None


class Comparison:
    """numbarray and the installed peers on one device."""

    def __init__(self, device: str, threads: int) -> None:
        entry_points.load()  # Or it would load in whichever case makes the thousandth call.
        self.device, self.threads = device, threads
        self.ours = numbarray_library(device)
        self.peers = installed_peers(device)
        self.libraries = [self.ours, *self.peers]
        self.copy_bytes_per_second: float | None = None

    def measure_device_copy(self) -> None:
        copy = cases.DEVICE_COPY
        if self.peers and copy.moved_bytes:
            able = [peer for peer in self.peers if peer.can_run(copy)]
            seconds = self._seconds(copy, able, {peer.name: peer.scope(copy) for peer in able})
            self.copy_bytes_per_second = copy.moved_bytes / min(seconds.values())

    def measure(self, case: Case) -> Measurement:
        able = [library for library in self.libraries if library.can_run(case)]
        scopes = {library.name: library.scope(case) for library in able}
        result_bytes = self._checked_result_bytes(case, scopes)
        seconds = self._seconds(case, able, scopes)

        target = case.target
        if target and target.threaded_speedup and self.threads > 1:
            target = replace(target, speedup=target.threaded_speedup)
        rivals = target.peers if target else [peer.name for peer in self.peers]
        theirs = [seconds[name] for name in rivals if name in seconds]
        speedup = min(theirs) / seconds[OURS] if theirs else None
        bandwidth = None
        if target and target.bandwidth and self.copy_bytes_per_second:
            inputs = (host_array(operand, i) for i, operand in enumerate(case.inputs))
            moved = case.moved_bytes or result_bytes + sum(array.nbytes for array in inputs)
            bandwidth = moved / seconds[OURS] / self.copy_bytes_per_second
        met = None
        if target and speedup is not None:
            met = speedup >= target.speedup and (bandwidth or 0) >= (target.bandwidth or 0)
        return Measurement(case.name, case.group, seconds, speedup, bandwidth, target, met)

    def _checked_result_bytes(self, case: Case, scopes: dict[str, dict[str, Any]]) -> int:
        result = na.asnumpy(case.evaluate(scopes[OURS]))
        reference = next((peer for peer in self.peers if peer.name in scopes), numpy_library())
        check(case, result, reference, scopes.get(reference.name) or reference.scope(case))
        return result.nbytes

    def _seconds(
        self, case: Case, libraries: list[Library], scopes: dict[str, dict[str, Any]]
    ) -> dict[str, float]:
        stopwatches = {
            library.name: Stopwatch(case.statement, scopes[library.name], library.synchronize)
            for library in libraries
        }
        return median_seconds(stopwatches, self.device, self.threads)


def kernel_delays(device: str) -> list[KernelDelay]:
    """First calls with an empty kernel cache, then in another process that finds it filled."""
    kernels = [cases.FIRST_KERNEL, *cases.NEW_KERNELS]
    delays = []
    with tempfile.TemporaryDirectory() as cache:
        for verb, target in [
            ("compile", cases.COMPILE_TARGET_SECONDS),
            ("load", cases.LOAD_TARGET_SECONDS),
        ]:
            for case, call in zip(kernels, first_calls(kernels, device, cache), strict=True):
                name = f"{verb} {case.operation}"
                if (call.compiled > 0, call.loaded > 0) != (verb == "compile", verb == "load"):
                    raise RuntimeError(f"expected to {name}, got {call}")
                if case is cases.FIRST_KERNEL:
                    name += ", the first kernel of a process"
                    delays.append(KernelDelay(name, call.seconds, None, None))
                else:
                    delays.append(KernelDelay(name, call.seconds, target, call.seconds < target))
    return delays + [_fusion_delay(case, device) for case in cases.FUSED_KERNELS[device]]


def _fusion_delay(case: Case, device: str) -> KernelDelay:
    """Each has a process of its own, so that it finds no parts compiled for another."""
    with tempfile.TemporaryDirectory() as cache:
        seconds = first_calls([cases.FIRST_KERNEL, case], device, cache)[1].seconds
    target = cases.FUSE_TARGET_SECONDS
    return KernelDelay(f"compile {case.operation}", seconds, target, seconds < target)
