"""These tests are of the CPU's own kernels, whichever device the others use."""

import numpy as np
import pytest

import numbarray as na


@pytest.fixture
def on_the_cpu():
    # The references overflow and divide by zero on purpose.
    with na.default_device("cpu"), np.errstate(all="ignore"):
        yield
