"""Many operations over ever new shapes, values and functions, to see that memory stays flat.

    python -m tests.soak --device cpu --operations 1000000

Shapes and values change freely, but dtypes and ranks do not, so the kernels are few.
"""

import argparse
import gc
import random
import sys
import time
from typing import NamedTuple

import numpy as np
import psutil

import numbarray as na

MIB = 2**20


def _fused(x, scale):
    # A new function each time, as a closure in a user's loop is.
    return na.fuse(lambda x: (x * scale + 1).sum(axis=1))(x)


def _on_a_new_stream(x, weights):
    if x.device.type == "cpu":
        return weights + weights
    with na.cuda.Stream(x.device):
        return weights + weights


# Each takes a new matrix, a new number, and an array that lives through the whole run.
OPERATIONS = [
    lambda x, number, kept: x + x,
    lambda x, number, kept: x * number,
    lambda x, number, kept: x + x[0],
    lambda x, number, kept: x.__iadd__(number),
    lambda x, number, kept: x.T.copy("C"),
    lambda x, number, kept: x.reshape(-1)[int(number * x.size) :],
    lambda x, number, kept: x.__setitem__(np.s_[1:, : x.shape[1] // 2 + 1], number),
    lambda x, number, kept: x.sum(axis=0),
    lambda x, number, kept: x.max().item(),
    lambda x, number, kept: x.cumsum(axis=1),
    lambda x, number, kept: x @ x.T,
    lambda x, number, kept: na.einsum("ij,kj->ik", x, x),
    lambda x, number, kept: x[na.arange(len(x) - 1)],
    lambda x, number, kept: x[x > number],
    lambda x, number, kept: na.concat([x, x]),
    lambda x, number, kept: na.random.default_rng(x.size).random(x.shape, dtype=x.dtype),
    lambda x, number, kept: na.asarray(na.asnumpy(x).copy()),
    lambda x, number, kept: na.from_dlpack(x) if x.device.type in ("cpu", "cuda") else x,
    lambda x, number, kept: _fused(x, number),
    lambda x, number, kept: na.nn.softmax(x),
    lambda x, number, kept: _on_a_new_stream(x, kept),
]
# These compile many kernels for a GPU, or take time there, so short runs do without them.
LONG_OPERATIONS = [
    lambda x, number, kept: na.sort(x, axis=1),
    lambda x, number, kept: (
        na.ones((8 * len(x), 512), na.float16) @ na.ones((512, 512), na.float16)
        if x.device.type == "cuda"
        else na.pad(x, 1)
    ),
    lambda x, number, kept: na.vectorize(lambda a, b: a * b + 1)(x, number),
]


class Reading(NamedTuple):
    operations: int
    resident: int
    allocated: int
    reserved: int
    objects: int  # Blocks of Python's allocator, which show a leak long before the process's size.
    kernels: int


def soak(device, operations, choices=OPERATIONS, largest=300):
    """Yield a reading after each tenth. An operation also makes its operand."""
    generator, process = random.Random(0), psutil.Process()
    with na.default_device(device) as found:
        kept = na.ones(1000, na.float32)
        for tenth in range(1, 11):
            for _ in range(operations // 10):
                shape = generator.randint(3, largest), generator.randint(3, largest)
                generator.choice(choices)(na.ones(shape, na.float32), generator.random(), kept)
            found._backend.synchronize(found)  # Borrowed memory goes back only then.
            gc.collect()
            stats = na.kernel_stats()
            yield Reading(
                *(tenth * (operations // 10), process.memory_info().rss),
                *(found._pool.allocated, found._pool.reserved),
                *(sys.getallocatedblocks(), stats["compiled"] + stats["loaded"]),
            )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--operations", type=int, default=1_000_000)
    options, start, readings = parser.parse_args(), time.perf_counter(), []
    print("operations  RSS MiB  allocated B  reserved MiB   objects  kernels  seconds")
    for now in soak(options.device, options.operations, OPERATIONS + LONG_OPERATIONS):
        readings.append(now)
        print(
            f"{now.operations:>10} {now.resident / MIB:>8.1f} {now.allocated:>12} "
            f"{now.reserved / MIB:>13.1f} {now.objects:>9} {now.kernels:>8} "
            f"{time.perf_counter() - start:>8.0f}",
            flush=True,
        )
    half, last = readings[4], readings[-1]
    growth = max(last.resident / half.resident, last.reserved / half.reserved) - 1
    print(f"Growth in the second half: {growth:.1%}")
    return int(growth > 0.05)


if __name__ == "__main__":
    sys.exit(main())
