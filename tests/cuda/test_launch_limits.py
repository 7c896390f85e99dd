"""The limits of a launch: its grid, and the bytes of its parameters."""

import numpy as np
import pytest

import numbarray as na
from numbarray.cuda import _launcher
from numbarray.cuda._kernels.specs import Spec

from ..helpers import assert_matches, both, counted, whole_values
from . import offline

CUDA_12_0, CUDA_12_1 = 12000, 12010


def test_a_grid_past_the_limit_is_refused_when_planned():
    _launcher.command(Spec(), (2**31 - 1, 2**16 - 1), ())
    for grid in ((2**31, 1), (1, 2**16)):
        with pytest.raises(ValueError, match="grid"):
            _launcher.command(Spec(), grid, ())


def takes_handles(version, constants):
    """For a kernel with two arrays, which are 16 words as handles and 2 as addresses."""
    gpu = offline.load().gpus[0]
    gpu.driver.version = version
    command = _launcher.command(Spec(), (1, 1), range(constants))
    return _launcher.bind(gpu, command, None).takes_buffers


@pytest.mark.parametrize(("version", "words"), [(CUDA_12_0, 512), (CUDA_12_1, 4095)])
def test_addresses_stand_in_where_handles_do_not_fit(version, words):
    assert takes_handles(version, words - 16)
    assert not takes_handles(version, words - 15)
    assert not takes_handles(version, words - 2)
    with pytest.raises(ValueError, match=f"{8 * words + 8} bytes of kernel parameters"):
        takes_handles(version, words - 1)


@pytest.mark.gpu
@pytest.mark.parametrize(("version", "count", "rank"), [(CUDA_12_0, 30, 9), (None, 34, 8)])
def test_a_call_that_fits_4_kib_only_as_addresses_runs(device, monkeypatch, version, count, rank):
    if version:
        monkeypatch.setattr(na.backends.get("cuda")._driver, "version", version)
    rng = np.random.default_rng(0)
    shape = (2,) * rank
    views = [(both(whole_values(shape, seed=i)), rng.permutation(rank)) for i in range(count)]
    ours, theirs = ([pair[side].transpose(axes) for pair, axes in views] for side in range(2))
    total, launches = counted(na.fuse(lambda *terms: sum(terms[1:], terms[0])), *ours)
    assert_matches(total, sum(theirs), signs=False)
    assert launches == 1
