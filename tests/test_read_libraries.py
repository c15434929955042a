"""Inputs mean what their libraries mean by them."""

import sqlite3
import struct
from contextlib import closing

import dask.array as da
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import torch
from PIL import Image

import twosample_nb as ts
from twosample_nb.core.containers import as_container
from twosample_nb.io import frames


def quick(x, y, **options):
    return ts.compare(x, y, n_resamples=99, rng=0, **options)


@pytest.mark.parametrize("make", [lambda t: t, pl.from_arrow, duckdb.from_arrow], ids=["arrow", "polars", "duckdb"])
def test_a_foreign_table_keeps_its_names_nulls_and_long_integers(make):
    table = pa.table({"code": [2**60 + 1, None], "count": [3, None], "shop": ["a", None], "__index_level_0__": [5, 9]})
    frame = as_container(make(table), "x")
    assert list(frame) == ["code", "count", "shop"] and frame.iloc[1].isna().all()
    assert frame.code[0] == 2**60 + 1 and frame["count"].dtype == float


def test_masks_and_reused_buffers_are_respected(rng):
    def batches(rows):
        buffer = np.empty((20, 2))
        for start in range(0, len(rows), 20):
            buffer[:] = rows[start : start + 20]
            yield pd.DataFrame(buffer, copy=False)

    x, y = rng.normal(size=(2, 100, 2))
    expected = quick(np.where(x > 1, np.nan, x), y).pvalue
    assert quick(da.ma.masked_greater(da.from_array(x, 50), 1), y).pvalue == expected
    assert quick(batches(np.where(x > 1, np.nan, x)), batches(y)).pvalue == expected


def test_text_is_decoded_by_its_bytes(tmp_path):
    table = pd.DataFrame({"type": "text/html; charset=windows-1252", "town": ["Åre", "Bern"] * 15_000})
    for encoding in ("utf-8", "utf-16-be", "utf-16-le"):
        (tmp_path / "a.csv").write_bytes(
            ("\ufeff" * (encoding != "utf-8") + table.to_csv(index=False)).encode(encoding)
        )
        assert ts.read(tmp_path / "a.csv").town.tolist() == table.town.tolist()


def test_thai_is_text(rng):
    words = ["วันนี้", "ลูกค้า", "สินค้า", "ราคา", "บริการ", "เวลา", "อาหาร", "ถนน"]
    x, y = (["".join(rng.permutation([*rng.choice(words, 8), word])) for _ in range(60)] for word in ("ชอบ", "พัง"))
    assert (result := quick(x, y)).kind == "text" and result.reject


def test_files_of_other_kinds_are_read_or_refused_by_name(tmp_path, monkeypatch):
    table = pd.DataFrame({"month": ["01", "11"] * 500, "day": pd.period_range("2024-03-04", periods=1000), "v": 0.5})
    table.to_parquet(tmp_path / "parts", partition_cols=["month"])
    found = ts.read(tmp_path / "parts")
    assert set(found.month) == {"01", "11"} and found.day.min() == pd.Timestamp("2024-03-04")
    with closing(sqlite3.connect(tmp_path / "a.db")) as database:
        table[["month", "v"]].to_sql("sales", database, index=False)
    assert ts.read(tmp_path / "a.db").shape == (1000, 2)
    table[["v"]].to_json(tmp_path / "a.json")
    with pytest.raises(ts.InputError, match="orient='records'"):
        ts.read(tmp_path / "a.json")
    table.to_csv(tmp_path / "a.csv", index=False)
    monkeypatch.setattr(frames, "MAX_LOADED_CELLS", 100)
    monkeypatch.setattr(frames, "survey_all", None)  # it is refused before a cell is parsed
    with pytest.raises(ts.InputError, match="past the limit"):
        ts.read(tmp_path / "a.csv")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_images_are_upright_and_keep_their_colours(tmp_path, rng, orientation):
    from PIL import ImageOps

    tags = struct.pack("<HHII", 274, 3, 1, orientation)
    for name in "ab":
        picture = Image.fromarray(rng.integers(0, 256, (6, 9), "uint8")).convert("P")
        picture.save(tmp_path / f"{name}.png", exif=b"Exif\0\0II*\0" + struct.pack("<IH", 8, 1) + tags + bytes(4))
    with Image.open(tmp_path / "a.png") as stored:
        np.testing.assert_array_equal(ts.read(tmp_path)[0], ImageOps.exif_transpose(stored).convert("L"))


def test_a_module_runs_as_after_its_own_eval_and_is_left_as_it_was(rng):
    class Dropping(torch.nn.Module):
        rate = 0.5

        def train(self, mode=True):
            self.rate = 0.5 * mode
            return super().train(mode)

        def forward(self, rows):
            return torch.nn.functional.dropout(rows, self.rate)

    (x, y), module = rng.normal(size=(2, 40, 3)), Dropping()
    assert (
        ts.mmd_test(x, y, embed=module, rng=0).statistic == ts.mmd_test(x, y, embed=Dropping().eval(), rng=0).statistic
    )
    assert module.training and module.rate == 0.5
