"""The loaders, on the publishers' formats. Every address points at a server on this machine."""

import functools
import gzip
import hashlib
import http.server
import io
import json
import tarfile
import threading
from pathlib import Path

import numpy as np
import pytest

from twosample_nb import InputError
from twosample_nb.experiments import datasets

DEBIAN = Path("/usr/share/datasets")  # where the package dataset-fashion-mnist puts its IDX files
GREY = np.random.default_rng(0).integers(0, 256, (5, 28, 28), dtype=np.uint8)
COLOUR = np.random.default_rng(1).integers(0, 256, (5, 32, 32, 3), dtype=np.uint8)
LABELS = np.array([3, 1, 4, 1, 5], np.uint8)


def idx(array):
    return gzip.compress(bytes([0, 0, 8, array.ndim]) + np.array(array.shape, ">u4").tobytes() + array.tobytes())


def npy(array):
    np.save(buffer := io.BytesIO(), array)
    return buffer.getvalue()


def cifar_archive():
    planes = [
        bytes([label]) + b"".join(im[..., c].tobytes() for c in range(3))
        for im, label in zip(COLOUR, LABELS, strict=True)
    ]
    member = tarfile.TarInfo("cifar-10-batches-bin/test_batch.bin")
    member.size = 3073 * len(planes)
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(b"".join(planes)))
    return buffer.getvalue()


FILES = {
    "mnist/train-images-idx3-ubyte.gz": idx(GREY),
    "mnist/train-labels-idx1-ubyte.gz": idx(LABELS),
    "fashion-mnist/t10k-images-idx3-ubyte.gz": idx(255 - GREY),
    "fashion-mnist/t10k-labels-idx1-ubyte.gz": idx(LABELS),
    "cifar-10/cifar-10-binary.tar.gz": cifar_archive(),
    "cifar-10.1/cifar10.1_v4_data.npy": npy(255 - COLOUR),
    "cifar-10.1/cifar10.1_v4_labels.npy": npy(LABELS.astype(np.int32)),
}
published = pytest.mark.parametrize(
    ("load", "images"),
    [
        (functools.partial(datasets.mnist, "train"), GREY),
        (datasets.fashion_mnist, 255 - GREY),
        (datasets.cifar10, COLOUR),
        (datasets.cifar10_1, 255 - COLOUR),
    ],
    ids=["mnist", "fashion_mnist", "cifar10", "cifar10_1"],
)


@pytest.fixture(scope="module")
def server():
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.server.requests.append(self.path)
            content = self.server.files.get(self.path[1:])
            self.send_response(404 if content is None else 200)
            self.end_headers()
            self.wfile.write(content or b"")

        def log_message(self, *args):
            pass

    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as running:
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture(autouse=True)
def folder(server, tmp_path, monkeypatch):
    """An empty data folder and cache, with the local server in every publisher's place."""
    server.files, server.requests = dict(FILES), []
    for dataset, publisher in datasets._PUBLISHERS.items():
        sums = {name: hashlib.sha256(FILES.get(f"{dataset}/{name}", b"")).hexdigest() for name in publisher.checksums}
        local = datasets._Publisher(f"http://127.0.0.1:{server.server_port}/{dataset}/", sums)
        monkeypatch.setitem(datasets._PUBLISHERS, dataset, local)
    monkeypatch.setattr(datasets.pooch, "os_cache", lambda name: tmp_path / "cache")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("TWOSAMPLE_DATA", str(tmp_path))
    return tmp_path


def put(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)


@published
def test_downloads_once(server, load, images):
    assert np.array_equal(load().images, images) and server.requests
    server.requests.clear()
    assert np.array_equal(load().labels, LABELS) and np.array_equal(load(download=False).images, images)
    assert not server.requests


@published
def test_publishers_files_in_the_folder_need_no_download(server, folder, load, images):
    put(folder, FILES)
    assert np.array_equal(load().images, images) and not server.requests


@pytest.mark.skipif(not (DEBIAN / "fashion-mnist").is_dir(), reason="needs Debian's dataset-fashion-mnist")
def test_real_idx_files(monkeypatch):
    monkeypatch.setenv("TWOSAMPLE_DATA", str(DEBIAN))
    clothes = datasets.fashion_mnist(download=False)
    assert clothes.images.shape == (10_000, 28, 28) and np.bincount(clothes.labels).tolist() == [1000] * 10
    trousers = clothes.images[clothes.labels == 1].mean(axis=0)
    assert trousers[:, :5].mean() < 0.1 * trousers[:5].mean()  # tall and narrow, so the axes are not swapped


def test_a_wrong_checksum_is_refused_and_not_kept(server, folder):
    server.files["mnist/train-images-idx3-ubyte.gz"] = idx(255 - GREY)
    with pytest.raises(InputError, match="checksum is wrong"):
        datasets.mnist("train")
    assert not list((folder / "cache").rglob("*.gz"))


def test_errors_say_what_to_put_where(server, folder, monkeypatch):
    with pytest.raises(InputError, match="download is off") as raised:
        datasets.cifar10(download=False)
    assert str(folder / "cifar-10" / "cifar-10-binary.tar.gz") in str(raised.value) and not server.requests
    monkeypatch.delenv("TWOSAMPLE_DATA")
    with pytest.raises(InputError, match=r"Get http://127.*FOLDER/cifar-10.1/cifar10.1_v6_data.npy.*TWOSAMPLE_DATA"):
        datasets.cifar10_1("v6")
    for load in (datasets.faces, datasets.generated_digits, datasets.nips_abstracts):
        with pytest.raises(InputError, match="has no download.*TWOSAMPLE_DATA.*make_data"):
            load()
    with pytest.raises(InputError, match="split must be"):
        datasets.mnist("validation")
    monkeypatch.setenv("TWOSAMPLE_DATA", str(folder / "typo"))
    with pytest.raises(InputError, match="not a folder"):
        datasets.mnist()


def test_prepared_files(server, folder):
    for name in ("mnist_test", "mnist_dcgan", "faces_london", "cifar10_test", "fashion_mnist_train", "cifar10_1_v6"):
        np.savez(folder / name, images=GREY, labels=LABELS, subject=LABELS + 1)
    sets = datasets.mnist(), datasets.generated_digits(), datasets.cifar10(), datasets.fashion_mnist("train")
    assert all(np.array_equal(each.images, GREY) for each in (*sets, datasets.cifar10_1("v6")))
    assert np.array_equal(datasets.faces().subjects, LABELS + 1) and not server.requests
    paper = {"year": 1999, "title": "Schölkopf's 1e5", "abstract": ""}
    put(folder, {"nips_abstracts.jsonl.gz": gzip.compress(json.dumps(paper, ensure_ascii=False).encode() + b"\n\n")})
    assert datasets.nips_abstracts().to_dict("records") == [paper]


@pytest.mark.parametrize(
    ("name", "content", "load"),
    [
        ("fashion-mnist/t10k-images-idx3-ubyte.gz", idx(GREY)[:-20], datasets.fashion_mnist),
        ("fashion-mnist/t10k-images-idx3-ubyte.gz", gzip.compress(b"<html>"), datasets.fashion_mnist),
        (
            "fashion-mnist/t10k-images-idx3-ubyte.gz",
            gzip.compress(gzip.decompress(idx(GREY))[:-1]),
            datasets.fashion_mnist,
        ),
        ("cifar-10/cifar-10-binary.tar.gz", cifar_archive()[:500], datasets.cifar10),
        ("cifar-10.1/cifar10.1_v4_data.npy", npy(np.array([{}])), datasets.cifar10_1),
        ("mnist_test.npz", b"PK\x03\x04 cut short", datasets.mnist),
        ("mnist_test.npz", npy(GREY), datasets.mnist),
        ("nips_abstracts.jsonl.gz", gzip.compress(b'{"year": 1999}'), datasets.nips_abstracts),
    ],
    ids=["cut gzip", "not IDX", "short IDX", "cut archive", "pickle", "cut zip", "one array", "no title"],
)
def test_damaged_files_are_named(folder, name, content, load):
    put(folder, {name: content})
    with pytest.raises(InputError, match=f"{Path(name).name} is damaged"):
        load()


def test_labels_must_match_images(folder):
    np.savez(folder / "mnist_test", images=GREY, labels=LABELS[:3])
    with pytest.raises(InputError, match="5 images, but labels"):
        datasets.mnist()
