"""Folders of images and documents, and NumPy files."""

import os
import pickle
import struct
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import ExifTags, Image

import twosample_nb as ts
from twosample_nb.io import images as image_reader


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def stack(rng):
    return rng.integers(256, size=(4, 12, 10, 3), dtype=np.uint8)


def save(folder, images, suffix="png"):
    Path(folder).mkdir(parents=True)
    for index, image in enumerate(images):
        (image if isinstance(image, Image.Image) else Image.fromarray(image)).save(f"{folder}/{index}.{suffix}")
    return folder


def notes(sample):
    return "\n".join(sample.attrs["notes"])


def test_clean_images_are_read_exactly(stack):
    x, y = ts.read(save("a", stack), Path(save("b/deep (er)", stack, "PNG")).parent)
    assert np.array_equal(x, stack) and np.array_equal(y, stack) and not notes(x) + notes(y)
    assert ts.read(save("grey", stack[..., 0])).shape == (4, 12, 10)


def test_colour_modes_do_not_pass_for_a_difference(stack):
    grey = Image.fromarray(stack[0, ..., 0])
    deep = Image.fromarray(stack[0, ..., 0].astype(np.uint16) * 257)
    x, y = ts.read(
        save("a", [grey] * 2), save("b", [*(grey.convert(mode) for mode in ("RGB", "RGBA", "P", "LA")), deep])
    )
    assert x.shape[1:] == (12, 10, 3) and (np.concatenate([x, y]) == 257 * stack[0, ..., :1].astype(int)).all()
    assert "grey to colour" in notes(x) and "4 images were scaled to the depth" in notes(y)


def test_what_hides_under_transparency_is_not_seen(stack):
    images = ts.read(save("a", np.concatenate([stack, np.zeros_like(stack[..., :1])], axis=-1)))
    assert (images == 255).all() and "4 images were laid on white" in notes(images)


UNDONE = [
    None,
    "FLIP_LEFT_RIGHT",
    "ROTATE_180",
    "FLIP_TOP_BOTTOM",
    "TRANSPOSE",
    "ROTATE_90",
    "TRANSVERSE",
    "ROTATE_270",
]


@pytest.mark.parametrize(("suffix", "options"), [("png", {}), ("tif", {}), ("tif", {"compression": "tiff_lzw"})])
@pytest.mark.parametrize("channels", [0, slice(None)])
def test_every_orientation_tag_is_applied_once(stack, suffix, options, channels):
    os.mkdir("a")
    upright = Image.fromarray(stack[0, ..., channels])
    for orientation, undone in enumerate(UNDONE, 1):
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        stored = upright.transpose(Image.Transpose[undone]) if undone else upright
        stored.save(f"a/{orientation}.{suffix}", exif=exif, **options)
    images = ts.read("a")
    assert (
        np.array_equal(images, [upright] * 8)
        and notes(images) == "a: 7 images were turned upright by the orientation tag."
    )


@pytest.mark.parametrize(("dtype", "suffix"), [("u2", "png"), (">u2", "tif"), ("i4", "tif"), ("f4", "tif")])
def test_deep_images_keep_their_values(rng, dtype, suffix):
    dim, brighter = (rng.uniform(low, low + 40, (10, 8, 8)).astype(dtype) for low in (0, 60))
    x, y = ts.read(save("a", dim, suffix), save("b", brighter, suffix))
    assert np.array_equal(x, dim) and np.array_equal(y, brighter) and not notes(x)
    assert ts.compare(x, y, n_resamples=99, rng=0).reject


def test_the_lost_depth_of_a_colour_image_is_noted():
    def chunk(kind, data):
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))

    header, pixel = struct.pack(">IIBBBBB", 1, 1, 16, 2, 0, 0, 0), zlib.compress(struct.pack(">B3H", 0, 40, 300, 65535))
    os.mkdir("a")
    Path("a/0.png").write_bytes(
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", pixel) + chunk(b"IEND", b"")
    )
    images = ts.read("a")
    assert images.ravel().tolist() == [0, 1, 255] and "reduced from 16 bits" in notes(images)


def test_sizes_are_chosen_from_both_folders(stack):
    large = [Image.fromarray(image).resize((200, 240)) for image in stack]
    a, b = save("a", stack), save("b", large, "jpg")
    x, y = ts.read(a, b)
    assert x.shape == y.shape == ts.read(b, a)[0].shape == stack.shape
    assert all(part in notes(y) for part in ("were resized to 10 x 12", "JPEG, against PNG", "(200, 240), against"))
    assert ts.read(b).shape == (4, 128, 107, 3) and ts.read(b, image_size=240).shape == (4, 240, 200, 3)


def test_corrupt_and_stray_files_are_named(stack):
    save("a", stack)
    Path("a/1.png").write_bytes(Path("a/1.png").read_bytes()[:200])
    for name in ("empty.jpg", "Thumbs.db", ".DS_Store"):
        Path("a", name).touch()
    os.symlink(".", "a/loop")
    images = ts.read("a")
    assert np.array_equal(images, stack[[0, 2, 3]])
    assert "could not be read: '1.png', 'empty.jpg'" in notes(images) and "1 other file: 'Thumbs.db'" in notes(images)


def test_refusals(stack, monkeypatch):
    save("a", stack)
    for folder, name in (("empty", ".keep"), ("broken", "0.png"), ("texts", "0.txt")):
        Path(folder).mkdir()
        Path(folder, name).write_text("words")
    for paths, options, message in [
        (["empty"], {}, "holds no images"),
        (["broken"], {}, "None of the images in broken.*0.png"),
        (["a", "texts"], {}, "a holds images and texts holds documents"),
        (["a/0.png"], {}, "single image"),
        (["nowhere"], {}, "nowhere: No such file"),
        ([stack], {}, "path"),
        (["a"], {"image_size": 5000}, "limit of 512"),
        (["a"], {"ignore": ["id"]}, "only tables"),
    ]:
        with pytest.raises(ts.InputError, match=message):
            ts.read(*paths, **options)
    monkeypatch.setattr(image_reader, "MAX_STACK_BYTES", 1000)
    with pytest.raises(ts.InputError, match="past the limit.*--image-size"):
        ts.read("a")


def test_a_folder_against_a_stack_in_another_layout(stack):
    np.savez("b.npz", images=(stack / 255).transpose(0, 3, 1, 2), labels=np.arange(4))
    x, y = ts.read(save("a", stack), "b.npz")
    assert np.array_equal(x, y) and "255" in notes(x) and "channel axis" in notes(y)


def test_documents_with_any_mark_and_line_end():
    text = "Un café, s'il vous plaît.\nMerci à vous."
    os.mkdir("a")
    for index, (encoding, end) in enumerate(
        [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r"), ("utf-8", "\r\n")]
    ):
        Path(f"a/{index}.txt").write_text(text + "\n", encoding=encoding, newline=end)
    Path("a/4.txt").touch()
    pd.DataFrame({"review": [text, "Bien."]}).to_csv("b.csv", index=False)
    x, y = ts.read("a", "b.csv")
    assert x["review"].tolist() == [text] * 4 + [""] and y["review"][0] == text
    assert "empty document: '4.txt'" in notes(x)


@pytest.mark.parametrize("layout", [np.ascontiguousarray, np.asfortranarray, lambda array: array.astype(">f4")])
def test_npy_files_are_mapped_and_read_in_chunks(layout, rng):
    values = layout(rng.standard_normal((50, 4)))
    np.save("a.npy", values)
    whole, source = ts.read("a.npy"), ts.read("a.npy", chunked=True)
    assert np.array_equal(whole, values) and not whole.flags.writeable and not whole.flags.owndata
    assert np.array_equal(np.concatenate(list(source.chunks())), values)
    assert np.array_equal(source.take(np.array([3, 49])), values[[3, 49]])


def test_an_array_takes_the_names_of_a_table(rng):
    values = rng.standard_normal((5, 2))
    np.save("a.npy", values)
    pd.DataFrame(values, columns=["p", "q"]).to_csv("b.csv", index=False)
    x, y = ts.read("a.npy", "b.csv")
    assert x.equals(y) and "column names" in notes(x)


class LeavesAMark:
    def __reduce__(self):
        return os.mkdir, ("unpickled",)


def test_pickles_are_never_loaded():
    objects = np.array([LeavesAMark()] * 3)
    np.save("a.npy", objects)
    np.savez("a.npz", objects)
    for name in ("b.npy", "b.pkl"):
        Path(name).write_bytes(pickle.dumps(objects))
    for name in ("a.npy", "a.npz", "b.npy", "b.pkl"):
        with pytest.raises(ts.InputError, match="(?i)pickle"):
            ts.read(name)
    assert not Path("unpickled").exists()


def test_archives_and_damaged_arrays(stack):
    np.savez("a.npz", train=stack, test=stack[:2])
    with pytest.raises(ts.InputError, match="'train', 'test'.*--key"):
        ts.read("a.npz")
    assert list(map(len, ts.read("a.npz", "a.npz", key=("train", "test")))) == [4, 2]
    np.save("a.npy", stack)
    for name in ("a.npy", "a.npz"):
        Path(name).write_bytes(Path(name).read_bytes()[:500])
        with pytest.raises(ts.InputError, match=f"Cannot read {name}"):
            ts.read(name)
