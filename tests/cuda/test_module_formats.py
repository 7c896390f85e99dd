"""Reading PTX and cubins, which needs no card."""

import random
import sys
from pathlib import Path

import pytest

import numbarray as na
from numbarray.cuda._raw import cubin, ptx

from .user_kernels import PTX, SAVED_FORMS, cubin_of

KERNELS = ptx.signatures(PTX)


def outline(kernels):
    return {
        name: ([parameter.nbytes for parameter in kernel.parameters], *kernel[2:])
        for name, kernel in kernels.items()
    }


def test_the_kernels_of_ptx():
    assert outline(KERNELS) == {
        "axpy": ([8, 8, 4, 4], None, None),
        "echo": ([8, 1, 2, 16, 4, 8, 8], None, None),
        "last_word": ([8], None, None),
        "extents": ([8], None, None),
        "bounded": ([], 128, None),
        "exact": ([], None, (8, 4, 1)),
        "_Z7mangledv": ([], None, None),
    }


@pytest.mark.parametrize(
    ("declaration", "kind", "nbytes", "alignment"),
    [
        (".param .u32 f64", "integer", 4, 1),
        (".param .s8 x", "signed", 1, 1),
        (".param\n\t.f64 x", "float", 8, 1),
        (".param .b64 x", "untyped", 8, 1),
        (".param .align 8 .u64 x", "integer", 8, 1),
        (".param .b64 .ptr x", "pointer", 8, 1),
        (".param.u64.ptr.global.align 16 x", "pointer", 8, 16),
        (".param .align 64 .b8 x[0x80]", "struct", 128, 1),
        (".param .f32 x [ 010 ]", "struct", 32, 1),
        (".param .texref x", "opaque", 0, 1),
    ],
)
def test_declarations(declaration, kind, nbytes, alignment):
    (found,) = ptx.signatures(f".entry k({declaration}) {{ ret; }}")["k"].parameters
    assert (found.kind, found.nbytes, found.alignment) == (kind, nbytes, alignment)


def test_only_definitions_count():
    text = '.file 1 "a//.entry b() {"\n.extern .entry declared(.param .u32 x);\n.entry $k() {}'
    assert list(ptx.signatures(text)) == ["$k"]


@pytest.mark.parametrize("form", SAVED_FORMS)
def test_ptx_however_it_was_saved(form):
    text = ptx.as_text(SAVED_FORMS[form])
    assert text.isascii()
    assert text.endswith(PTX)
    assert ptx.signatures(text) == KERNELS


def test_a_string_may_have_kept_its_byte_order_mark():
    assert ptx.as_text("\ufeff" + PTX.replace("\n", "\r\n") + "\0") == PTX


def test_a_target_with_instructions_of_its_own():
    assert ptx.target_suffix("// .target sm_80\n.target sm_90a, debug") == "a"
    assert ptx.target_suffix(PTX) == ""


@pytest.mark.parametrize("capability", [(7, 5), (9, 0), (12, 0)])
def test_a_cubin_declares_what_its_ptx_did(capability):
    text = PTX + ".visible .entry large(.param .u8 a, .param .align 4 .b8 b[20000]) { ret; }"
    text = text.replace(".version 7.0", ".version 8.1")
    assert outline(cubin.signatures(cubin_of(text, capability))) == outline(ptx.signatures(text))


def test_a_truncated_cubin_is_refused():
    image = cubin_of(PTX)
    for length in [*range(4, len(image), 61), len(image) - 1]:
        with pytest.raises(ValueError, match="truncated"):
            cubin.signatures(image[:length])


def test_reading_a_damaged_cubin_raises_nothing_but_value_errors():
    image, generator, refused = cubin_of(PTX), random.Random(0), 0
    for _ in range(500):
        damaged = bytearray(image)
        for _ in range(20):
            damaged[generator.randrange(len(image))] = generator.randrange(256)
        try:
            cubin.signatures(bytes(damaged))
        except ValueError:
            refused += 1
    assert refused


@pytest.mark.parametrize(
    ("source", "error", "named"),
    [
        ("", ValueError, "not PTX"),
        ("kernels.ptx", ValueError, "module_from_file"),
        ("__global__ void k() {}", ValueError, "nvcc -ptx"),
        (PTX.encode("utf-16-le"), ValueError, "byte order mark"),
        (b"\x50\xed\x55\xba\x01\x00\x10\x00", ValueError, "fatbin"),
        (b"\x7fELF\x02\x01", ValueError, "truncated"),
        (Path("kernels.ptx"), TypeError, "module_from_file"),
        (None, TypeError, "NoneType"),
    ],
    ids=range(8),
)
def test_what_is_no_module_never_reaches_the_driver(source, error, named):
    with pytest.raises(error, match=named):
        na.cuda.module_from_source(source)


def test_files_that_are_no_modules(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent"):
        na.cuda.module_from_file(tmp_path / "absent.ptx")
    if sys.platform == "linux":
        with pytest.raises(ValueError, match=r"python.*not a 64-bit cubin"):
            na.cuda.module_from_file(sys.executable)
