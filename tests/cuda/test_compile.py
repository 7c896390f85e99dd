"""Every CUDA kernel family compiles to a cubin, with no card, for each architecture."""

import re

import numpy as np
import pytest

import numbarray as na
from numbarray._planning.scan import nonzero_call

from .compiling import TARGET_CARDS, compiled, compiled_for, stack_bytes
from .offline import CARDS, specs_of

pytest.importorskip("numba_cuda")


def empty(*shape, dtype=na.float32):
    return na.empty(shape, dtype)


def indices(count):
    return empty(count, dtype=na.int64)


def list_positions():
    mask, out = empty(99_999, dtype=na.bool), indices(9)
    nonzero_call(mask.device, mask.size).launch(out, mask, out.size)


def set_rows():
    empty(99, 1001)[::2] = empty(50, 1001)


@na.fuse
def weighted_total(x):
    return (x * 2 * na.arange(x.shape[-1], dtype=x.dtype)).sum()


@na.vectorize
def halvings(x):
    count = 0
    while np.abs(x) > 1:
        x, count = x / 2, count + 1
    return count


# Each program, with the kind of kernel that it must choose and something that its PTX must hold.
PROGRAMS = {
    "vectors": (lambda: empty(9999) + empty(9999), "ElementwiseSpec", "ld.global.v4"),
    "odd rows": (lambda: empty(99, 1001) * empty(1001), "ElementwiseSpec", "st.global.v4"),
    "singles": (set_rows, "ElementwiseSpec", "mul.hi.u32"),
    "scalar": (lambda: empty(99, dtype=na.complex128) / 2j, "ElementwiseSpec", "div.rn.f64"),
    "float16": (lambda: na.tanh(empty(99, dtype=na.float16)), "ElementwiseSpec", "cvt.rn.f16.f32"),
    "bfloat16": (lambda: empty(99, dtype=na.bfloat16) > 0, "ElementwiseSpec", "ld.global.v4"),
    "complex": (lambda: na.asin(empty(99, dtype=na.complex64)), "ElementwiseSpec", "f64"),
    "position": (lambda: na.arange(99), "ElementwiseSpec", "st.global.v2"),
    "wide": (lambda: empty(5, 2**31 + 1) - empty(5, 1), "ElementwiseSpec", "mul.hi.u64"),
    "tiled": (lambda: empty(999, 999).T.compact(), "TiledSpec", "st.shared"),
    "sum along": (lambda: empty(2**20).sum(), "ReduceSpec", "shfl.sync"),
    "argmax across": (lambda: empty(9999, 99).argmax(0), "ReduceSpec", "st.shared"),
    "wide argmin": (lambda: empty(2**33, dtype=na.int8).argmin(), "ReduceSpec", "ld.global.v2"),
    "fused sum": (lambda: weighted_total(empty(2**20)), "ReduceSpec", "mul.rn.f32"),
    "held rows": (lambda: na.nn.softmax(empty(99, 8193)), "RowSpec", "prefetch.global.L2"),
    "short rows": (lambda: na.nn.layer_norm(empty(99, 9), empty(9)), "RowSpec", "shfl.sync"),
    "long rows": (lambda: na.nn.logsumexp(empty(99, 2**17, dtype=na.float16)), "RowSpec", "bar"),
    "user's function": (
        lambda: halvings(empty(99, 99).T + empty(99, 99)),
        "ElementwiseSpec",
        "bra",
    ),
    "gather": (lambda: empty(99, 64)[indices(99)], "IndexSpec", "ld.global.v4"),
    "scatter": (lambda: na.put(empty(99), indices(99), empty(99)), "IndexSpec", "st.global"),
    "duplicate indices": (
        lambda: na.put(empty(99), indices(99), empty(99)),
        "DuplicateSpec",
        "mul.lo",
    ),
    "bincount": (lambda: na.bincount(indices(99)), "IndexSpec", "red.global.add.u64"),
    "scan": (lambda: na.cumsum(empty(99_999)), "ScanSpec", "ld.volatile"),
    "long scan": (lambda: na.cumsum(empty(1 << 22, dtype=na.float64)), "ScanSpec", "ld.volatile"),
    "line scan": (lambda: na.cumprod(empty(99, 9999), 0), "LineScanSpec", "mul.rn.f32"),
    "nonzero": (list_positions, "NonzeroSpec", "vote.sync.ballot"),
    "short sort": (lambda: na.sort(empty(99, dtype=na.float16)), "RankSpec", "ld.global"),
    "digit counts": (lambda: na.sort(empty(99_999)), "DigitCountSpec", "atom.shared"),
    "radix sort": (lambda: na.argsort(empty(99_999, dtype=na.int64)), "DigitSortSpec", "popc"),
    "search": (lambda: na.searchsorted(empty(99), empty(9)), "SearchSpec", "st.global"),
    "selection": (lambda: na.median(empty(99_999)), "SelectCountSpec", "atom.shared"),
    "selected digit": (lambda: na.median(empty(99_999)), "SelectDigitSpec", "shfl.sync"),
    "sides": (lambda: na.top_k(empty(9, 9999), 9), "SideCountSpec", "shfl.sync"),
    "partition": (lambda: na.top_k(empty(9, 9999), 9), "PartitionSpec", "popc"),
    "a system a thread": (lambda: na.linalg.inv(empty(999, 3, 3)), "BatchSpec", "f64"),
    "a system a warp": (lambda: na.linalg.inv(empty(99, 30, 30)), "BatchSpec", "ld.shared"),
    "rotations": (lambda: na.linalg.svd(empty(999, 3, 3)), "BatchSpec", "f64"),
    "ranges": (lambda: na.add.reduceat(empty(999), [0]), "BatchSpec", "add"),
    "rejection": (lambda: na.random.default_rng(0).gamma(2, size=999), "ElementwiseSpec", "f64"),
    "large matmul": (lambda: empty(2048, 99) @ empty(99, 2048), "MatmulSpec", "ld.shared.v4"),
    "few rows": (lambda: empty(16, 4096) @ empty(4096, 4096), "ThinMatmulSpec", "ld.shared.v4"),
    "small matrices": (lambda: empty(999, 9, 9) @ empty(999, 9, 9), "SmallMatmulSpec", "fma.rn"),
    "small matmul": (
        lambda: empty(3, 99, 9, dtype=na.int16) @ empty(9, 99).astype(na.int8),
        "MatmulSpec",
        "bar",
    ),
}


# The bytes of a thread's stack, where any are allowed. The scans were tuned on an H100 with their
# spills. For Blackwell, NVVM leaves a loop over a small matrix rolled, and so the matrix in memory.
# On an A100, the largest tile spills two values for each 128 instructions on the tensor cores.
STACK_BYTES = {
    ("scan", "H100"): 64,
    ("long scan", "H100"): 128,
    ("a system a thread", "RTX 5090"): 144,
    ("rotations", "RTX 5090"): 240,
    ("float16", "A100"): 64,
    # The assemblers of CUDA 12 and 13.0 spill these.
    ("large matmul", "V100"): 24,
    ("large matmul", "T4"): 32,
    ("few rows", "V100"): 16,
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_kernel_compiles_and_stays_in_registers(name):
    """One test has all the cards, so that they share Numba's work."""
    program, family, instruction = PROGRAMS[name]
    for card in TARGET_CARDS:
        capability = CARDS[card].capability
        spec = [spec for spec in specs_of(program, card) if type(spec).__name__ == family][-1]
        entry, ptx, cubin = compiled_for(card, spec)
        assert f".target sm_{capability[0]}{capability[1]}" in ptx
        if capability < (10, 0):  # From there on, another version of LLVM chooses instructions.
            assert instruction in ptx, card
            assert not re.search(r"\b(ld|st)\.local", ptx), card
        assert ("{\n\tgriddepcontrol.wait;" in ptx) == (capability >= (9, 0))
        assert "ld.global.nc" not in ptx  # The assembler could move it ahead of that wait.
        assert stack_bytes(cubin) <= STACK_BYTES.get((name, card), 0), card
        assert entry.encode() in cubin


@pytest.mark.parametrize(
    ("card", "dtype", "kernel", "instruction"),
    [
        ("H100", "float16", -1, "wgmma.mma_async.sync.aligned.m64n256k16.f32.f16.f16"),
        ("H100", "float32", -2, "wgmma.mma_async.sync.aligned.m64n128k16.f32.bf16.bf16"),
        ("H100", "float32", -1, "bar.red.or"),
        ("H100", "float64", -1, "mma.sync.aligned.m16n8k4"),
        ("A100", "float64", -1, "mma.sync.aligned.m8n8k4"),
        ("A100", "float16", -1, "mma.sync.aligned.m16n8k16"),
        *((f"RTX {n}090", "bfloat16", -1, "mma.sync.aligned.m16n8k16") for n in (3, 4, 5)),
    ],
)
def test_tensor_core_kernel_compiles_and_fits_its_card(card, dtype, kernel, instruction):
    square = 4096, 4096
    spec = specs_of(lambda: empty(*square, dtype=dtype) @ empty(*square, dtype=dtype), card)[kernel]
    _, ptx, cubin = compiled_for(card, spec)
    assert instruction in ptx
    assert not re.search(r"\b(ld|st)\.local", ptx)
    assert stack_bytes(cubin) <= STACK_BYTES.get((dtype, card), 0)


def test_compiling_leaves_numpy_as_it_was():
    from numbarray.cuda._kernels import compiler

    before = vars(np).get("row_stack")
    compiler.compile_kernel(specs_of(lambda: -empty(9))[0], (9, 0))
    assert vars(np).get("row_stack") is before


def test_shapes_and_scalar_values_share_one_kernel():
    assert len(specs_of(lambda: [empty(n, m) * n for n in (1, 7, 4096) for m in (1, 5, 64)])) == 1


def test_a_kernel_compiles_for_bare_addresses_too():
    (spec,) = specs_of(lambda: -empty(9))
    handles, addresses = (compiled(spec, (7, 5), passing)[1] for passing in ("handle", "address"))
    assert handles.count("\t.param ") - addresses.count("\t.param ") == 2 * 7


@pytest.mark.parametrize("edit", ["with_wait_at_start", "with_tensor_maps"])
def test_an_edit_of_ptx_that_does_not_apply_raises(edit):
    from numbarray.cuda._kernels import numba_cuda

    with pytest.raises(RuntimeError, match="in a new way"):
        getattr(numba_cuda, edit)(".func other() {}", *[256] * (edit == "with_tensor_maps"))


def test_a_patch_of_numba_cuda_that_does_not_apply_raises(monkeypatch):
    from numbarray.cuda._kernels import compiler, numba_cuda

    monkeypatch.delattr(numba_cuda.dispatcher, "get_current_device")
    with pytest.raises(RuntimeError, match="in a new way"):
        compiler.compile_kernel(specs_of(lambda: -empty(9))[0], (9, 0))
