"""SciPy's .npz files of sparse arrays."""

import io
import os

import numpy as np
import pytest
import scipy.sparse

import numbarray as na
from numbarray._exchange import npy
from numbarray.scipy import sparse

from .sparse_helpers import FORMATS, assert_same, pair, theirs


def members_of(matrix):
    scipy.sparse.save_npz(file := io.BytesIO(), matrix)
    return dict(np.load(io.BytesIO(file.getvalue())))


def loaded(members):
    np.savez(file := io.BytesIO(), **members)
    return sparse.load_npz(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("compressed", [True, False])
def test_scipy_reads_our_files(device, tmp_path, format, compressed):
    for shape in [(4, 6), (0, 2)]:
        a, expected = pair(shape, format=format)
        sparse.save_npz(tmp_path / "a", a, compressed)
        found = scipy.sparse.load_npz(tmp_path / "a.npz")
        assert type(found) is type(expected)
        assert_same(a, found)
        assert_same(sparse.load_npz(tmp_path / "a.npz"), expected)


@pytest.mark.parametrize("format", [*FORMATS, "dia", "bsr"])
@pytest.mark.parametrize("kind", ["array", "matrix"])
def test_we_read_scipys_files(device, tmp_path, format, kind):
    options = {"blocksize": (2, 3)} if format == "bsr" else {}
    for shape, density in [((4, 9), 0.4), ((8, 3), 0.4), ((2, 3), 0)]:
        saved = getattr(scipy.sparse, f"{format}_{kind}")(theirs(shape, density=density), **options)
        for save in (scipy.sparse.save_npz, sparse.save_npz):
            save(tmp_path / "a.npz", saved)
            assert type(scipy.sparse.load_npz(tmp_path / "a.npz")) is type(saved)
            expected = saved if format in FORMATS else saved.tocsr()
            assert_same(sparse.load_npz(tmp_path / "a.npz"), expected)


def test_other_spellings(device):
    expected = theirs((4, 6), format="coo")
    members = members_of(expected)
    coords = np.array([members.pop("row"), members.pop("col")], ">u2")
    other = {"coords": coords, "format": "coo", "data": members["data"].astype(">f8")}
    assert_same(loaded(members | other | {"note": np.array([None])}), expected)
    for width in (2, 9):
        padded = scipy.sparse.dia_array((np.ones((4, width)), [-7, -1, 1, 8]), shape=(4, 6))
        assert_same(loaded(members_of(padded)), padded.tocsr())


@pytest.mark.parametrize("format", [*FORMATS, "dia", "bsr"])
def test_a_member_that_is_missing_or_wrong(device, format):
    members = members_of(theirs((4, 6), format=format, density=0.7))
    for name in members.keys() - {"_is_array"}:
        with pytest.raises(ValueError, match="cannot load"):
            loaded({key: value for key, value in members.items() if key != name})
        wrong = [np.array("text"), np.array([None]), np.array(1.5), members[name][None][[0, 0]]]
        if name in ("indices", "indptr", "row", "col"):
            wrong += [members[name] + 99, -1 - members[name], members[name][:-1]]
        for value in wrong:
            with pytest.raises(ValueError, match="cannot load"):
                loaded(members | {name: value})


@pytest.mark.parametrize("compressed", [True, False])
def test_a_damaged_file(device, tmp_path, compressed):
    a, expected = pair((4, 6))
    sparse.save_npz(file := io.BytesIO(), a, compressed)
    content = file.getvalue()
    for length in range(0, len(content), 37):
        with pytest.raises(ValueError, match="cannot load"):
            sparse.load_npz(io.BytesIO(content[:length]))
    for at in range(0, len(content), 3):
        changed = content[:at] + bytes([content[at] ^ 0x5A]) + content[at + 1 :]
        try:
            assert_same(sparse.load_npz(io.BytesIO(changed)), expected)
        except ValueError as error:
            assert "cannot load" in str(error)
    for as_text in (content.replace(b"\0", b" "), content.decode("latin-1").encode("utf-8-sig")):
        with pytest.raises(ValueError, match="cannot load"):
            sparse.load_npz(io.BytesIO(as_text))
    na.save(tmp_path / "dense.npy", a.data)
    with pytest.raises(ValueError, match="dense"):
        sparse.load_npz(tmp_path / "dense.npy")


def test_a_failed_save_leaves_the_old_file(device, tmp_path, monkeypatch):
    a, expected = pair((4, 6))
    sparse.save_npz(tmp_path / "a.npz", a)

    def fail(file, array):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(npy, "write", fail)
    with pytest.raises(OSError, match="space"):
        sparse.save_npz(tmp_path / "a.npz", 2 * a)
    with pytest.raises(TypeError):
        sparse.save_npz(tmp_path / "a.npz", a.toarray())
    assert os.listdir(tmp_path) == ["a.npz"]
    assert_same(sparse.load_npz(tmp_path / "a.npz"), expected)
