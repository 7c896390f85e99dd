"""pandas, matplotlib, Pillow, h5py, zarr and safetensors take our arrays, and give theirs."""

import io
import itertools

import numpy as np
import pytest

import numbarray as na

pytestmark = pytest.mark.integration

VALUES = np.random.default_rng(0).random((30, 20))


@pytest.fixture
def x(device, monkeypatch):
    """A library that went through it element by element would take a hundred times as long."""

    iterate = na.NDArray.__iter__

    def first_few(array):
        yield from itertools.islice(iterate(array), 3)
        assert len(array) <= 3, "the array was iterated over"

    monkeypatch.setattr(na.NDArray, "__iter__", first_few)
    return na.array(VALUES)


def test_pandas(x):
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1]}).assign(c=x[:, 2])
    assert frame.equals(pd.DataFrame(VALUES[:, :3], columns=[*"abc"]))
    assert pd.DataFrame(x).equals(pd.DataFrame(VALUES))
    assert na.asarray(frame).tolist() == VALUES[:, :3].tolist()


def test_matplotlib(x):
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots()
    assert axes.hist(x[:, 0])[0].tolist() == np.histogram(VALUES[:, 0])[0].tolist()
    assert axes.plot(x[:, 0], x[:, 1])[0].get_xydata().tolist() == VALUES[:, :2].tolist()
    assert axes.scatter(x[:, 0], x[:, 1], c=x[:, 2]).get_array().tolist() == VALUES[:, 2].tolist()
    assert na.asarray(axes.imshow(x).get_array()).tolist() == VALUES.tolist()


@pytest.mark.parametrize(
    "view", ["pixels", "pixels.T", "pixels[::-2]", "pixels.reshape(10, 20, 3)"]
)
def test_pillow(x, view):
    image = pytest.importorskip("PIL.Image")
    pixels = eval(view, {"pixels": (x * 255).astype("uint8").to_device("cpu")})
    assert na.asarray(image.fromarray(pixels)).tolist() == pixels.tolist()


def test_h5py(x):
    with pytest.importorskip("h5py").File(io.BytesIO(), "w") as file:
        file["x"] = x
        file["x"][::2] = x[1::2]
        assert na.asarray(file["x"]).tolist() == VALUES[1::2].repeat(2, 0).tolist()


def test_zarr(x):
    stored = pytest.importorskip("zarr").zeros(x.shape, chunks=(8, 8))
    stored[:] = x.to_device("cpu")
    assert na.asarray(stored).tolist() == VALUES.tolist()


def test_safetensors(x):
    safetensors = pytest.importorskip("safetensors.numpy")
    loaded = safetensors.load(safetensors.save({"x": x.to_device("cpu")}))
    assert loaded["x"].tolist() == VALUES.tolist()
