"""The covariance of more data than fits in memory, on a Dask cluster with a worker for each GPU.

It needs `pip install ".[dask]"`.
"""

import argparse
import logging
import os
import time

import dask.array as da
import numpy as np
from distributed import Client, Nanny, Scheduler, SpecCluster

import numbarray as na

FEATURES = 256
CHUNKS_PER_LIMIT = 16  # A task holds a few chunks, and Dask lets some results wait.
MiB = 2**20
# Dask's diagnostics would otherwise listen on every interface.
LOOPBACK = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}


def start_cluster(device: str, workers: int, limit: int) -> SpecCluster:
    """Each worker sees one card, so an array from "cuda:0" arrives on the receiver's own."""
    settings = {"NUMBARRAY_DEVICE": device, f"NUMBARRAY_{device.upper()}_MEMORY_LIMIT": str(limit)}
    if device == "cuda":
        listed = os.environ.get("CUDA_VISIBLE_DEVICES")
        cards = listed.split(",") if listed else range(na.cuda.device_count())
        shares = [{"CUDA_VISIBLE_DEVICES": str(cards[i % len(cards)])} for i in range(workers)]
    else:
        threads = max(na.get_num_threads() // workers, 1)
        shares = [{"NUMBARRAY_NUM_THREADS": str(threads)}] * workers
    common = {**LOOPBACK, "nthreads": 1, "silence_logs": logging.ERROR}
    specs = {
        number: {"cls": Nanny, "options": {**common, "env": settings | share}}
        for number, share in enumerate(shares)
    }
    return SpecCluster(specs, {"cls": Scheduler, "options": LOOPBACK}, silence_logs=logging.ERROR)


def read_chunk(rows: int, block_id: tuple[int, int]) -> na.NDArray:
    """Runs on a worker, where a real program would `na.load` a file.

    The features are noise around one signal, so their covariance is 1, and their variance 2.
    """
    rng = na.random.default_rng(block_id[0])
    signal = rng.standard_normal((rows, 1), na.float32)
    return signal + rng.standard_normal((rows, FEATURES), na.float32)


def covariance(x: da.Array) -> da.Array:
    """In one pass, so that no chunk has to wait in memory for the mean."""
    mean = x.mean(axis=0)
    return x.T @ x / len(x) - mean[:, None] * mean


def peak_bytes(device: str) -> int:
    return getattr(na, device).memory_stats()["peak_reserved"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    best = "cuda" if na.cuda.is_available() else "cpu"
    parser.add_argument("--device", choices=["cpu", "cuda"], default=best)
    parser.add_argument("--workers", type=int, default=max(na.cuda.device_count(), 2))
    parser.add_argument("--limit", type=int, default=128, help="MiB for each worker's arrays")
    parser.add_argument("--data", type=int, default=2048, help="MiB of data")
    options = parser.parse_args()
    if min(options.workers, options.limit, options.data) < 1:
        parser.error("--workers, --limit and --data must be positive")
    if options.device == "cuda" and best != "cuda":
        parser.error("--device cuda needs a GPU")

    rows = options.limit * MiB // CHUNKS_PER_LIMIT // (4 * FEATURES)
    count = -(-options.data * CHUNKS_PER_LIMIT // options.limit)
    like = na.empty((0, 0), na.float32, device=options.device)
    x = da.map_blocks(read_chunk, rows, chunks=((rows,) * count, (FEATURES,)), meta=like)

    cluster = start_cluster(options.device, options.workers, options.limit * MiB)
    with cluster, Client(cluster) as client:
        start = time.perf_counter()
        result = covariance(x).compute()
        seconds = time.perf_counter() - start
        peak = max(client.run(peak_bytes, options.device).values())

    error = np.abs(na.asnumpy(result) - (1 + np.eye(FEATURES))).max()
    print(f"data: {x.nbytes / MiB:.0f} MiB in {count} chunks, read in {seconds:.1f} s")
    print(f"peak: {peak / MiB:.0f} MiB on the fullest of {options.workers} workers")
    print(f"result: {type(result).__name__} of shape {result.shape} on {result.device}")
    print(f"largest distance from the true covariance: {error:.4f}")


if __name__ == "__main__":
    main()
