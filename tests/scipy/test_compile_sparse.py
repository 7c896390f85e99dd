"""The GPU's kernels for sparse matrices compile without a card."""

import pytest

import numbarray as na
from numbarray._core import execute
from numbarray._ir import dtypes
from numbarray._ir.sparse import RowProductPlan
from numbarray._planning.sparse import row_product_call
from numbarray.scipy import sparse

from ..cuda.compiling import TARGET_CARDS, compiled_for, stack_bytes
from ..cuda.offline import specs_of


def by_dense(dtype, *columns):
    sparse.eye_array(9999, dtype=dtype) @ na.empty((9999, *columns), dtype)


def by_sparse(dtype):
    indices, data = na.empty(9, na.int32), na.empty(9, na.float64)
    plan = RowProductPlan(dtype, dtypes.INT32, (8, 8), 18, 9)
    inputs = [indices] * 4 + ([] if dtype is None else [na.empty(9, na.int64), data, data])
    execute.run(row_product_call(data.device, plan, 9), inputs)


PROGRAMS = {
    "vector": (lambda: by_dense(na.float64), "VectorProduct", "shfl.sync"),
    "tiles": (lambda: by_dense(na.float64), "tile_start", "st.global"),
    "carries": (lambda: by_dense(na.float64), "add_carries", "shfl.sync"),
    "columns": (lambda: by_dense(na.float32, 5), "tile_product", "ld.global"),
    "lengths": (lambda: by_sparse(None), "RowMerge", "vote.sync"),
    "merge": (lambda: by_sparse(dtypes.FLOAT64), "RowMerge", "vote.sync"),
    "locate": (lambda: sparse.eye_array(99).diagonal(), "locate", "ld.global"),
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_a_kernel_compiles(name):
    program, kernel, instruction = PROGRAMS[name]
    (spec,) = [x for x in specs_of(program) if getattr(x, "function", x).name == kernel]
    for card in TARGET_CARDS:
        _, ptx, cubin = compiled_for(card, spec)
        assert instruction in ptx, card
        assert stack_bytes(cubin) == 0, card
        assert "atom" not in ptx and "red.global" not in ptx
