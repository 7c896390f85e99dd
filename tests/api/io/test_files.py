"""Files are NumPy's, are replaced whole, and say what is wrong with them."""

import io
import os
import pickle
import stat
import zipfile

import numpy as np
import pytest

import numbarray as na

from ...helpers import DTYPES, arrays, assert_matches, both, random_values
from ...hosting import on_device, place  # noqa: F401

pytestmark = pytest.mark.usefixtures("device")


def npy_bytes(array, save=np.save):
    buffer = io.BytesIO()
    save(buffer, array)
    return buffer.getvalue()


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_survives(device, dtype, tmp_path):
    x, host = both(random_values((3, 4), dtype))
    with on_device():
        na.save(tmp_path / "one", x.T)
        na.savez_compressed(str(tmp_path / "many"), x, named=x.T)
        single = na.load(tmp_path / "one.npy")
    assert single.device == device
    assert single.flags.f_contiguous
    assert single.flags.writeable
    assert_matches(single, host.T)
    with na.load(tmp_path / "many.npz") as ours, np.load(tmp_path / "many.npz") as theirs:
        assert ours.files == theirs.files == ["named", "arr_0"]
        assert_matches(ours["arr_0"], host)
        assert_matches(ours["named"], host.T)
        assert theirs["arr_0"].dtype == ("V2" if dtype == "bfloat16" else dtype)
        assert theirs["arr_0"].tobytes() == host.tobytes()


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
@pytest.mark.parametrize(
    ("shape", "layout"), [((), "C"), ((0, 2), "C"), ((4, 5), "strided"), ((4, 5), "broadcast")]
)
def test_a_view_stores_its_own_elements(dtype, shape, layout):
    x, host = arrays(shape, dtype, layout)
    content = npy_bytes(x, na.save)
    assert len(content) == 128 + host.nbytes
    assert_matches(na.load(io.BytesIO(content)), host)


def test_the_bytes_are_numpys_and_the_tag_is_as_documented():
    values = np.arange(6.0).reshape(2, 3)
    assert npy_bytes(na.asarray(values), na.save) == npy_bytes(values)
    header = b"{'descr': '<V2', 'fortran_order': False, 'shape': (2,), }".ljust(117) + b"\n"
    tagged = b"\x93NUMPY\x01\x00\x76\x00" + header + b"\x80\x3f\x00\xc0"
    assert npy_bytes(na.asarray([1, -2], na.bfloat16), na.save) == tagged
    assert_matches(na.load(io.BytesIO(tagged)), [1, -2], dtype="bfloat16")


def test_numpys_other_versions_and_byte_orders_load_one_after_another(place):  # noqa: F811
    values, buffer = np.array([1.5, -4, 8], ">f4"), io.BytesIO()
    for version in ((1, 0), (2, 0), (3, 0)):
        np.lib.format.write_array(buffer, values, version)
    buffer.seek(0)
    for _ in range(3):
        loaded = na.load(buffer)
        assert loaded.device == place
        assert_matches(loaded, values, dtype="float32")
    with pytest.raises(EOFError, match="no data"):
        na.load(buffer)


def test_an_archive_is_a_mapping_until_it_is_closed(tmp_path):
    np.savez(tmp_path / "a", x=[1, 2], names=["p", "q"])
    with na.load(tmp_path / "a.npz", device="cpu") as archive:
        assert list(archive) == ["x", "names"]
        assert "names" in archive
        x = archive["x"]
        with pytest.raises(KeyError, match=r"'y'.*a\.npz"):
            archive["y"]
        with pytest.warns(na.HostFallbackWarning, match=r"<U1.*'names' from .*a\.npz"):
            assert archive["names"].tolist() == ["p", "q"]
    assert x.device == "cpu"
    assert x.tolist() == [1, 2]
    with pytest.raises(ValueError, match="closed"):
        archive["x"]
    na.savez(tmp_path / "none")
    assert dict(na.load(tmp_path / "none.npz")) == {}


def test_mapping_a_file(place, tmp_path):  # noqa: F811
    path = tmp_path / "a.npy"
    na.save(path, na.zeros((2, 3), na.bfloat16, "F", device="cpu"))
    na.load(path, "r+", device="cpu")[0, 1] = 5
    na.load(path, "c", device="cpu")[1, 1] = 7
    assert not na.load(path, "r", device="cpu").flags.writeable
    assert_matches(na.load(path, "r"), [[0, 5, 0], [0, 0, 0]], dtype="bfloat16")
    for mode in ["w+"] + ["r+"] * (place != "cpu"):
        with pytest.raises(ValueError, match="map"):
            na.load(path, mode)


class Unwanted:
    def __reduce__(self):
        return pytest.fail, ("the file was unpickled",)


def zipped(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


GOOD = npy_bytes(np.arange(4.0))


@pytest.mark.parametrize(
    ("content", "error", "cause"),
    [
        (b"", EOFError, "no data"),
        (b"1,2,3\n", ValueError, "not a .npy or .npz file"),
        (pickle.dumps(Unwanted()), ValueError, "looks like a pickle"),
        (npy_bytes(np.array([Unwanted()])), ValueError, "only with allow_pickle"),
        (GOOD.replace(b"(4,), }" + b" " * 14, b"(999999999999999,), }"), ValueError, "truncated"),
        (GOOD.replace(b"(4,), ", b"(-4,),"), ValueError, "damaged"),
        (GOOD.replace(b"}", b"("), ValueError, "damaged"),
        (GOOD.replace(b"\n", b"\r\n"), ValueError, "line ends"),
        (zipped("a.npy", GOOD)[:-6] + b"\xff\xff\0\0\0\0", ValueError, "directory is damaged"),
        (GOOD.replace(b"\x01\x00", b"\x09\x00", 1), ValueError, "version 9.0"),
        (zipped("sheet.xml", "<a/>"), ValueError, "holds no .npy"),
        (zipped("a.npy", GOOD[:-1]), ValueError, "truncated"),
        (zipped("a.npy", GOOD).replace(b"\xf0\x3f", b"\xf1\x3f"), ValueError, "CRC"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_or_damaged_file_is_named_with_the_cause(content, error, cause, tmp_path):
    (tmp_path / "data.bin").write_bytes(content)
    with pytest.raises(error, match=rf"data\.bin.*{cause}"):
        dict(na.load(tmp_path / "data.bin"))


@pytest.mark.parametrize("save", [np.save, np.savez, np.savez_compressed])
def test_a_file_cut_anywhere_is_called_truncated(save, tmp_path):
    content, path = npy_bytes(np.arange(4.0), save), tmp_path / "cut.bin"
    for length in range(1, len(content)):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match=r"cut\.bin.*truncated"):
            na.load(path)


@pytest.mark.parametrize("save", [na.save, na.savez])
def test_a_failed_save_leaves_the_old_file_and_nothing_else(save, tmp_path, monkeypatch):
    save(tmp_path / "a", na.ones(3))
    (path,) = tmp_path.iterdir()
    before = path.read_bytes()
    with pytest.raises(TypeError, match="object"):
        save(path, [None])

    def fill_the_disk(file, *arguments, **options):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(np.lib.format, "write_array", fill_the_disk)
    with pytest.raises(OSError, match=f"No space.*{path.name}"):
        save(path, na.zeros(3))
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_bytes() == before


def test_replacing_keeps_links_permissions_and_open_readers(tmp_path):
    path, link, plain = tmp_path / "a.npy", tmp_path / "link.npy", tmp_path / "plain"
    na.save(path, [1, 2])
    plain.touch()
    assert path.stat().st_mode == plain.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    mapped = na.load(path, "r", device="cpu")
    na.save(os.fsencode(link), mapped[::-1])
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert (mapped.tolist(), na.load(path).tolist()) == ([1, 2], [2, 1])


def test_bad_destinations_and_sources(tmp_path):
    with pytest.raises(FileNotFoundError, match=r"missing/a\.npy"):
        na.save(tmp_path / "missing" / "a", [1])
    with pytest.raises(ValueError, match="arr_0"):
        na.savez(tmp_path / "a", [1], arr_0=[2])
    with pytest.raises(TypeError, match="binary mode"):
        na.load(io.StringIO("text"))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("save", [na.save, na.savez])
def test_a_save_that_fails_in_its_last_bytes_leaves_the_old_file(save, tmp_path):
    resource = pytest.importorskip("resource")
    values = na.zeros(1000)
    save(tmp_path / "a", na.ones(3))
    (path,) = tmp_path.iterdir()
    before, limits = path.read_bytes(), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (5000, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            save(path, values)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert path.read_bytes() == before
