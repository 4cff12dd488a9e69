import gzip
import hashlib
import threading
import zipfile
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import numpy as np
import pytest

from tabvae import load_dataset
from tabvae.datasets import large

ANSWERS = "QuestionId,UserId,IsCorrect,Other\n7,2,1,x\n3,2,0,x\n7,1,0,x\n"
IMAGES = bytes(16) + bytes([255]) * 784


@pytest.mark.parametrize(
    ("name", "shape", "means"),
    [
        ("boston", (506, 14), [22.5328]),
        ("concrete", (1030, 9), [35.818]),
        ("energy", (768, 10), [22.3072, 24.5878]),
        ("wine", (178, 14), [0.9382]),
        ("yacht", (308, 7), [10.4954]),
    ],
)
def test_packaged_tables(name, shape, means):
    data = load_dataset(name)
    assert data.frame.shape == shape and list(data.frame)[-len(means) :] == data.targets
    assert data.frame[data.targets].mean().round(4).tolist() == means


def test_an_unknown_name_lists_the_known():
    with pytest.raises(ValueError, match="boston, concrete"):
        load_dataset("mars")


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder served on loopback, which stands in for every download address."""
    folder = tmp_path / "site"
    folder.mkdir()
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder))
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    monkeypatch.setenv("TABVAE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TABVAE_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(large, "MNIST_URL", f"http://127.0.0.1:{server.server_port}/")
    monkeypatch.setattr(large, "EEDI_URL", f"http://127.0.0.1:{server.server_port}/data.zip")
    monkeypatch.setattr(large, "MNIST_SHA256", {"images.gz": hashlib.sha256(IMAGES).hexdigest()})
    yield folder
    server.shutdown()
    server.server_close()


def test_mnist_is_downloaded_once(site):
    (site / "images.gz").write_bytes(gzip.compress(IMAGES))
    assert (load_dataset("mnist").frame == 1).all().all()
    (site / "images.gz").unlink()
    assert load_dataset("mnist").frame.shape == (1, 784)


@pytest.mark.parametrize(
    "content", [None, gzip.compress(IMAGES, mtime=0)[:-9], gzip.compress(IMAGES[:-1] + b"0", mtime=0)]
)
def test_a_bad_download_says_what_to_do_and_leaves_nothing(site, content):
    if content:
        (site / "images.gz").write_bytes(content)
    with pytest.raises(OSError, match="mnist/images.gz inside the folder that the TABVAE_DATA"):
        load_dataset("mnist")
    assert not [path for path in (site.parent / "cache").rglob("*") if path.is_file()]


@pytest.mark.parametrize("source", ["archive", "subset"])
def test_eedi(site, monkeypatch, source):
    if source == "archive":
        with zipfile.ZipFile(site / "data.zip", "w") as archive:
            archive.writestr(large.EEDI_TABLE, ANSWERS)
        monkeypatch.setattr(large, "EEDI_SHA256", hashlib.sha256((site / "data.zip").read_bytes()).hexdigest())
    else:
        (site.parent / "data" / "eedi").mkdir(parents=True)
        for name in large.EEDI_SUBSET:
            (site.parent / "data" / name).write_bytes(gzip.compress(ANSWERS.encode()))
    frame = load_dataset("eedi").frame
    assert list(frame) == ["question_3", "question_7"]
    np.testing.assert_array_equal(frame.astype(float), [[np.nan, 0], [0, 1]])


@pytest.mark.parametrize(
    ("name", "file"), [("kin8nm", "kin8nm.txt"), ("mnist", "mnist/images.gz"), ("eedi", "eedi/data.zip")]
)
def test_a_wrong_local_file_is_named_and_kept(site, name, file):
    path = site.parent / "data" / file
    path.parent.mkdir(parents=True)
    path.write_text("1 2 3\n")
    with pytest.raises(OSError, match=f"put it at {file}"):
        load_dataset(name)
    assert path.exists()
