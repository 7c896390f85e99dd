"""Our arrays as the chunks of Dask's, in this process and on a cluster of two others."""

import ipaddress
import logging
import os

import numpy as np
import pytest

import numbarray as na

from ..guests import assert_agrees, home, no_downloads  # noqa: F401
from ..helpers import DTYPES, arrays, assert_matches, random_values

# ruff: noqa: E402, F811 (the libraries are optional, and the fixture `home` is imported)

distributed = pytest.importorskip("distributed")

import dask.array as da
import psutil
from dask.sizeof import sizeof
from dask.tokenize import tokenize
from distributed.protocol import deserialize, serialize
from distributed.spill import SpillBuffer

pytestmark = pytest.mark.integration

VALUES = random_values((8, 6), "float64")
CHUNKS = 4, 3
ESSENTIALS = [
    *("da.exp(a) * 2 + a[0]", "da.where(a > 0, a, 0)"),
    *("a.sum()", "a.mean(axis=0)", "a.std(axis=1)", "a.max(axis=0)", "a.argmax(axis=1)"),
    *("a @ a.T", "a.T.dot(a)", "a.rechunk((3, 6))"),
]
OTHERS = [
    *("a.var()", "a.argmin()", "da.nanmean(da.where(a > 0, a, np.nan))", "a.cumsum(axis=0)"),
    *("da.einsum('ij,kj->ik', a, a)", "da.cov(a)", "a[[5, 0, 2], ::-1]", "a[a > 0]"),
    *("da.concatenate([a, da.ones_like(a)])", "da.tril(a)", "da.pad(a, 1)", "da.unique(a.round())"),
    *("a + plain", "plain - a", "plain < a"),
    *("np.add(plain, a)", "plain @ a.T", "np.concatenate([plain, a])"),
]


def lazily(statement, plain):
    return eval(statement, {"da": da, "np": np, "a": da.from_array(plain, CHUNKS), "plain": plain})


def on_numpy(statement):
    return lazily(statement, VALUES).compute(scheduler="sync")


@pytest.mark.parametrize("statement", ESSENTIALS + OTHERS)
def test_results_are_those_on_numpy_and_stay_ours(home, statement):
    lazy = lazily(statement, na.asarray(VALUES, device=home))
    assert isinstance(lazy, da.Array)
    with no_downloads(home):
        actual = lazy.compute(scheduler="threads")
    assert_agrees(actual, on_numpy(statement), home)


def test_percentiles_on_the_default_device(home):
    statement = "da.percentile(a[:, 0], [25, 50])"
    with na.default_device(home):
        actual = lazily(statement, na.asarray(VALUES)).compute(scheduler="sync")
    assert_agrees(actual, on_numpy(statement), home)


def test_chunks_become_numpys_on_request(home):
    lazy = lazily("a.to_backend('numpy')", na.asarray(VALUES, device=home))
    result = lazy.compute(scheduler="sync")
    assert type(result) is np.ndarray
    np.testing.assert_array_equal(result, VALUES)


@pytest.mark.parametrize("layout", ["C", "strided", "broadcast"])
def test_sizeof_is_that_of_numpys_array(device, layout):
    for shape in [(30, 40), (), (0, 3)]:
        a, x = arrays(shape, layout=layout)
        assert sizeof(a) == sizeof(x)


def test_a_token_follows_the_values_shape_dtype_and_device(home):
    x = na.asarray(VALUES, device=home)
    assert tokenize(x) == tokenize(x.copy()) == tokenize(x.copy("F"))
    others = [x, x + 1, x.reshape(6, 8), x.view(na.int64), x.view(na.bfloat16), x[0, 0], x[:0]]
    others += [VALUES] + [x.to_device("cpu")] * (home != "cpu")
    assert len(set(map(tokenize, others))) == len(others)


@pytest.mark.parametrize("dtype", DTYPES)
def test_the_elements_travel_as_one_frame_of_their_own(device, dtype):
    a, x = arrays((30, 40), dtype, "F")
    header, frames = serialize(a, on_error="raise")
    assert [memoryview(frame).nbytes for frame in frames[1:]] == [a.nbytes]
    b = deserialize(header, [bytes(frame) for frame in frames])
    assert (b.device, b.strides, b.flags.writeable) == (a.device, a.strides, True)
    assert_matches(b, x)


def test_spilling_frees_the_memory(memory, tmp_path):
    start, megabyte = memory.memory_allocated(), 2**20
    store = SpillBuffer(str(tmp_path), target=2 * megabyte)
    for number in range(6):
        store[number] = na.full(megabyte // 8, float(number))
    assert memory.memory_allocated() - start == 2 * megabyte
    assert_matches(store[1], np.ones(megabyte // 8))


@pytest.fixture(scope="module")
def client():
    cluster = distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        worker_dashboard_address=None,
        silence_logs=logging.ERROR,
    )
    with cluster, distributed.Client(cluster, set_as_default=False) as connected:
        yield connected


def test_the_cluster_is_two_other_processes_on_loopback(client):
    workers = set(client.run(os.getpid).values())
    assert len(workers - {os.getpid()}) == 2
    for process in map(psutil.Process, [*workers, os.getpid()]):
        hosts = [x.laddr.ip for x in process.net_connections() if x.status == psutil.CONN_LISTEN]
        assert hosts
        assert all(ipaddress.ip_address(host).is_loopback for host in hosts)


@pytest.fixture
def distributed_array(client, device):
    """VALUES, with its chunks dealt to the workers in turn, so that results need both."""
    x, workers = na.asarray(VALUES), list(client.nthreads())
    rows, columns = CHUNKS

    def chunk(i, j):
        block = x[i * rows : (i + 1) * rows, j * columns : (j + 1) * columns]
        future = client.scatter(block, workers=workers[(i + j) % 2], hash=False)
        assert client.nbytes([future.key], summary=False) == {future.key: block.nbytes}
        return da.from_delayed(future, CHUNKS, meta=x[:0, :0])

    return da.block([[chunk(i, j) for j in range(2)] for i in range(2)])


@pytest.mark.parametrize("statement", ESSENTIALS)
def test_on_a_cluster(client, distributed_array, device, statement):
    result = client.persist(eval(statement, {"da": da, "a": distributed_array}))
    for future in distributed.futures_of(result):
        held = client.submit(lambda chunk: (type(chunk), str(chunk.device)), future)
        assert held.result() == (na.NDArray, str(na.empty(0).device))
    assert_agrees(client.compute(result).result(), on_numpy(statement), device)
