"""The host's side of NUMBARRAY_BOUNDS_CHECK. The kernels' side is `_kernels/pointers.py`.

Each operand gets a report in pinned memory, which a kernel fills in when an access leaves that
operand's handle. Every launch is waited for, so that the error comes from the call at fault.
"""

import ctypes
import os
import struct
import threading
from collections.abc import Callable
from functools import cached_property
from typing import Any

from ._gpu import Gpu
from ._kernels.specs import REPORT_BYTES, Spec
from ._pinned import PinnedBlock

MOST_OPERANDS = 64
_REPORT = struct.Struct("3q")  # The access's bytes and offset, and the handle's size.


def is_requested() -> bool:
    text = os.environ.get("NUMBARRAY_BOUNDS_CHECK", "").strip()
    if text not in ("", "0", "1"):
        raise ValueError(f"NUMBARRAY_BOUNDS_CHECK must be 0 or 1, got {text!r}")
    return text == "1"


class Checker:
    def __init__(self, gpu: Gpu) -> None:
        self._gpu, self._lock = gpu, threading.RLock()

    @cached_property
    def _block(self) -> PinnedBlock:
        return PinnedBlock(self._gpu.driver, self._gpu.index, MOST_OPERANDS * REPORT_BYTES)

    def reports(self, count: int) -> range:
        """The address of the report of each of the first `count` operands."""
        assert count <= MOST_OPERANDS
        with self._lock:
            return range(
                self._block.address, self._block.address + count * REPORT_BYTES, REPORT_BYTES
            )

    def checking(self, spec: Spec, launch: Callable[..., None]) -> Callable[..., None]:
        reports = self.reports(len(spec.roles))

        def checked_launch(*arguments: Any) -> None:
            with self._lock:
                ctypes.memset(reports.start, 0, reports.stop - reports.start)
                launch(*arguments)
                self._gpu.current_stream.record_event().wait()
                found = [_REPORT.unpack(ctypes.string_at(at, _REPORT.size)) for at in reports]
            for number, (nbytes, offset, size) in enumerate(found):
                if nbytes:
                    raise RuntimeError(
                        f"the {spec.name} kernel went out of bounds: it reached {nbytes} bytes at "
                        f"offset {offset} of operand {number}, whose handle has {size} bytes. "
                        f"The access was skipped. The kernel is {spec}"
                    )

        return checked_launch
