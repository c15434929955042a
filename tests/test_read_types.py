"""A frame and a file of the same cells give the same answer, and what a file declares is believed."""

import datetime as dt
import json
import os
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

import twosample_nb as ts
from twosample_nb.encoding import stored
from twosample_nb.encoding.column_types import fit_type
from twosample_nb.io import delimited


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, cells):
    frame = pd.DataFrame({"n": range(5, 5 + len(cells)), "v": cells})
    if name.endswith("jsonl"):
        frame.to_json(name, orient="records", lines=True)
    else:
        {"csv": frame.to_csv, "parquet": frame.to_parquet}[name.split(".")[1]](name, index=False)
    return name


def notes(sample):
    return "\n".join(sample.attrs["notes"])


def seen_by_compare(values):
    """The kind of a column, its numbers and its labels, as the encoder gets them."""
    fitted = fit_type(values, "v")
    labels = fitted.words(values) if fitted.is_measured else values
    numbers = [None if np.isnan(v) else fitted.value(v) for v in fitted.floats(values)] if fitted.is_measured else []
    return fitted.kind, numbers, [None if pd.isna(label) else str(label) for label in labels]


COLUMNS = {
    "numbers": ("number", ["1.5", "2", "-3e4", None]),
    "a word among counts": ("number", ["0", "1", "2", "3+", None]),
    "money": ("number", ["$1,250.50", "$3.25", "($7.00)"]),
    "long integers": ("number", [str(2**60 + 1), str(2**60 + 2), None]),
    "ISO dates": ("date", ["2021-01-31", "2021-02-01", None]),
    "a word among dates": ("date", ["31/01/2021", "01/02/2021", "pending"]),
    "durations": ("duration", ["1:30", "0:45:10"]),
    "None among labels": ("category", ["Minor", "Substantial", "None", None]),
    "Namibia": ("category", ["DE", "NA", "US"]),
    "postcodes": ("category", ["01234", "00501", "90210"]),
}


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.jsonl"])
@pytest.mark.parametrize("what", COLUMNS)
def test_a_frame_and_a_file_of_the_same_cells_are_seen_alike(what, name):
    kind, cells = COLUMNS[what]
    from_frame = seen_by_compare(pd.Series(cells * 4))
    assert from_frame[0] == kind and seen_by_compare(ts.read(save(name, cells * 4))["v"]) == from_frame


def differ(x, y):
    return ts.compare(x[["v"]], y[["v"]], n_resamples=99, rng=0).reject


@pytest.mark.parametrize(("levels", "word"), [(["0", "1", "2"], "3+"), (["Minor", "Substantial"], "None")])
def test_a_word_is_not_a_blank(levels, word):
    x, y = ts.read(save("a.csv", [*levels, word] * 30), save("b.csv", [*levels, None] * 30))
    assert (x["v"] == word).sum() == y["v"].isna().sum() == 30 and x["v"].notna().all() and differ(x, y)


@pytest.mark.parametrize("names", [("a.parquet", "b.parquet"), ("a.jsonl", "b.jsonl")])
def test_declared_strings_stay_strings(names):
    x, y = ts.read(save(names[0], ["1.1", "1.2"] * 20), save(names[1], ["1.10", "1.20"] * 20))
    assert set(x["v"]) == {"1.1", "1.2"} and set(y["v"]) == {"1.10", "1.20"} and differ(x, y)


@pytest.mark.parametrize("names", [("a.parquet", "b.csv"), ("a.jsonl", "b.jsonl")])
def test_quoted_numbers_opposite_numbers_do_not_pass_for_a_difference(names):
    x, y = ts.read(save(names[0], ["3750.0", "3800.0"] * 20), save(names[1], [3750, 3800] * 20))
    assert x.equals(y) and "holds strings" in notes(x)


def test_declared_strings_keep_their_spaces_and_marks():
    cells = ["NA", " a", "a", "", "null"]
    assert ts.read(save("a.parquet", cells))["v"].tolist() == cells
    assert ts.read("a.parquet", missing=["NA"])["v"].isna().tolist() == [True, False, False, True, False]


def test_labels_stay_labels_in_compare():
    x, y = ts.read(save("a.csv", [1, 2, 3]), save("b.csv", [3, "?", 10]), labels=["v"])
    assert seen_by_compare(pd.concat([x, y])["v"]) == ("category", [], ["1", "2", "3", "3", None, "10"])
    assert fit_type(ts.read(save("a.parquet", pd.Categorical(["1", "2"])))["v"], "v").kind == "category"


@pytest.mark.parametrize("dtype", ["Int64", "UInt64", "float32"])
def test_parquet_numbers_keep_their_precision(dtype):
    cells = pd.array({"Int64": [-(2**62) - 1, None], "UInt64": [2**62 + 1, None], "float32": [0.1, None]}[dtype], dtype)
    back = ts.read(save("a.parquet", cells))["v"]
    assert back[0] == cells[0] and pd.isna(back[1]) and back.dtype.itemsize == cells.dtype.itemsize


def test_integers_past_int64_stay_distinct():
    back = ts.read(save("a.parquet", np.array([2**64 - 1, 2**64 - 2] * 3, np.uint64)))["v"]
    assert [int(value) for value in back[:2]] == [2**64 - 1, 2**64 - 2]


def test_two_digit_years_get_a_note_on_the_century():
    table = ts.read(save("a.csv", ["31/01/68", "31/01/69"]))
    assert table["v"].dt.year.tolist() == [2068, 1969] and "century" in notes(table)


def test_lone_surrogates_are_escaped():
    Path("a.jsonl").write_text("\n".join(json.dumps({"k\udc80": f"{c}\ud800", "l": ["\ud800"]}) for c in "ab"))
    assert ts.read("a.jsonl")["k\\udc80"].tolist() == ["a\\ud800", "b\\ud800"]


def test_repeated_names_are_numbered():
    Path("a.csv").write_text("charge,bail,charge,charge.1,charge\n1,2,3,4,5\n6,7,8,9,10\n")
    table = ts.read("a.csv")
    assert table.iloc[0].to_dict() == {"charge": 1, "bail": 2, "charge.2": 3, "charge.1": 4, "charge.3": 5}
    assert "numbered: 'charge.2', 'charge.3'" in notes(table)


ODD_CELLS = ["", "NA", "?", "7", "1.250", "2,5", "-0.5", "1e3", "word", " 8 ", "inf", str(2**60 + 1)]


@settings(max_examples=25)
@given(st.sampled_from(["3", "0.25", "0,25", "NA"]), st.lists(st.sampled_from(ODD_CELLS), max_size=4), st.booleans())
def test_parsing_straight_into_numbers_changes_nothing(usual, late, other_has_labels):
    Path("a.csv").write_text("m;v\n" + "".join(f"1.5;{cell}\n" for cell in ["1", *[usual] * 210, *late]) + "NA;\n;\n")
    Path("b.csv").write_text(
        "m;v\n" + "".join(f"1.5;{'ab' * k if other_has_labels and k % 4 else 2}\n" for k in range(99))
    )

    def outcome():
        try:
            return ts.read("a.csv", "b.csv")[0]
        except ts.InputError:
            return pd.DataFrame()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK", 2000)
        quick = outcome()
        patch.setattr(stored, "_guess", lambda cells: None)
        assert_frame_equal(quick, outcome(), check_exact=True)


def test_a_spark_folder_is_read_as_spark_reads_it():
    far = dt.datetime(9999, 12, 31)
    parts = {
        "country=Costa%20Rica/year=2024/part-0.snappy.parquet": {"v": pa.array([1], pa.int32()), "until": [far]},
        "country=UK/year=2023/000000_0": {"v": [2], "until": [far], "added": ["x"]},
        "country=__HIVE_DEFAULT_PARTITION__/year=2023/part-0.parquet": {"v": [3], "until": [far]},
        "_temporary/0/country=UK/year=2023/part-1.parquet": {"v": [4], "until": [far]},
        "_common_metadata": {"v": [5], "until": [far]},
    }
    for name, columns in parts.items():
        os.makedirs(Path("run=1/sales", name).parent, exist_ok=True)
        pq.write_table(
            pa.table(columns), f"run=1/sales/{name}", use_deprecated_int96_timestamps=True, store_schema=False
        )
    Path("run=1/sales/_SUCCESS").touch()
    table = ts.read("run=1/sales")
    assert table.astype(object).fillna("-").to_dict("list") == {
        "v": [1, 2, 3],
        "until": [far] * 3,
        "country": ["Costa Rica", "UK", "-"],
        "year": [2024, 2023, 2023],
        "added": ["-", "x", "-"],
    }
    assert notes(table) == "sales: Only some of its files have the columns 'added', so these have gaps."
    assert ts.read("run=1/sales", ignore=["v", "until", "added"])["year"].tolist() == [2024, 2023, 2023]
    os.mkdir("run=1/sales/_delta_log")
    with pytest.raises(ts.InputError, match="Delta Lake"):
        ts.read("run=1/sales")


def test_a_workbook_names_all_of_its_sheets_and_its_uncalculated_formulas():
    book = openpyxl.Workbook()
    for row in [["a", "total"], *([k % 7, f"=A{k + 2}*2"] for k in range(30))]:
        book.active.append(row)
    titles = [book.create_sheet(f"notes {k}").title for k in range(25)]
    book.save("a.xlsx")
    table = ts.read("a.xlsx")
    assert "formulas" in notes(table) and all(repr(title) in notes(table) for title in titles)
    book.copy_worksheet(book.active)
    book.save("a.xlsx")
    with pytest.raises(ts.InputError, match="more than one table") as caught:
        ts.read("a.xlsx")
    assert all(repr(title) in str(caught.value) for title in book.sheetnames)
