"""Tables as people save them give the clean table, or a message that names the cause."""

import csv
import datetime as dt
import decimal
import gzip
import json
import zipfile
from importlib.resources import files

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
from twosample_nb.io import delimited, frames

PENGUINS = pd.read_csv(files("twosample_nb") / "data" / "penguins.csv").iloc[::4].reset_index(drop=True)
PENGUINS.loc[3, ["bill_length_mm", "sex"]] = np.nan
PENGUINS["island"] = PENGUINS["island"].replace("Dream", "Île du Rêve, sud")
PENGUINS["seen"] = pd.date_range("2007-11-05", periods=len(PENGUINS), freq="3D").astype("datetime64[us]")
CLEAN = PENGUINS.to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(content, name="b.csv"):
    with open(name, "wb") as file:
        file.write(content.encode() if isinstance(content, str) else content)
    return name


def pair(first, second, **options):
    return ts.read(save(first, "a.csv"), save(second), **options)


def notes(*samples):
    return "\n".join(note for sample in samples for note in sample.attrs["notes"])


def written(**options):
    return PENGUINS.to_csv(**{"index": False, **options})


def with_mass(spell, **options):
    return PENGUINS.assign(body_mass_g=PENGUINS.body_mass_g.map(spell, "ignore")).to_csv(index=False, **options)


SAVED = {
    "semicolons": (written(sep=";"), ""),
    "tabs": (written(sep="\t"), ""),
    "bars": (written(sep="|"), ""),
    "space after separator": (written(sep="|", quoting=csv.QUOTE_NONNUMERIC).replace("|", ", "), ""),
    "all quoted": (written(quoting=csv.QUOTE_ALL), ""),
    "decimal commas": (written(sep=";", decimal=","), "decimal commas"),
    "quoted decimal commas": (written(decimal=","), "decimal commas"),
    "thousands commas": (with_mass("{:,.0f}".format), "thousands"),
    "thousands points": (with_mass(lambda v: f"{v:,.0f}".replace(",", "."), sep=";", decimal=","), "thousands"),
    "thousands spaces": (with_mass(lambda v: f"{v:,.0f}".replace(",", "\xa0")), ""),
    "unit": (with_mass("{:.0f} g".format), "without the 'g'"),
    "BOM": (CLEAN.encode("utf-8-sig"), ""),
    "UTF-16": (written(sep="\t").encode("utf-16"), ""),
    "accents apart": (CLEAN.replace("ê", "e\u0302"), ""),
    "CRLF": (CLEAN.replace("\n", "\r\n"), ""),
    "CR": (CLEAN.replace("\n", "\r"), ""),
    "title": ("Penguins, by island\n\n" + CLEAN, "Penguins"),
    "padded title": ("Penguins,,,,,,,,\nExported:,2024-01-01,,,,,,,\n,,,,,,,,\n" + CLEAN, "2 rows above"),
    "sep line": ("sep=;\n" + written(sep=";"), ""),
    "comments": ("# Penguins\n# by island, year\n" + CLEAN, "2 rows above"),
    "group names": (",,Bill,,Body,,,,\n" + CLEAN, "above"),
    "units row": (HEADER + ",,mm,mm,mm,g,,,\n" + BODY, "units"),
    "empty rows": (HEADER + "".join(LINES[:5]) + "\n,,,,,,,,\n  \n" + "".join(LINES[5:]) + ",,,,,,,,\n", "empty row"),
    "joined exports": (HEADER + "".join(LINES[:5]) + "\n" + HEADER + "".join(LINES[5:]), "repeated header"),
    "total": (CLEAN + "Total,,,,,361200,,,\n", "Total"),
    "footnote": (CLEAN + "\nCollected at Palmer Station\n", "below the table"),
    "trailing separator": (CLEAN.replace("\n", ",\n"), ""),
    "no header": (BODY, "column names were taken"),
    "no header, trailing separator": (BODY.replace("\n", ",\n"), "column names were taken"),
    "index": (written(index=True), "saved index"),
    "R row names": (written(index=True, index_label=False), "saved index"),
    "names": (HEADER.upper().replace("_", " ").replace(",", " ,") + BODY, "matched the columns"),
    **{f"missing {mark}": (written(na_rep=mark), repr(mark)) for mark in ("NA", "?", "null", "#N/A", ".", "None")},
    "day first": (written(date_format="%d/%m/%Y"), "day first"),
    "month first": (written(date_format="%m/%d/%y %I:%M %p"), "month first"),
    "dates with points": (written(date_format="%d.%m.%Y"), ""),
    "month names": (written(date_format="%d %b %Y"), ""),
    "zones": (written(date_format="%Y-%m-%dT02:00:00+02:00"), ""),
    "day numbers": (PENGUINS.assign(seen=(PENGUINS.seen - pd.Timestamp("1899-12-30")).dt.days).to_csv(), "day numbers"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_resaved_table_equals_the_clean_one(way):
    content, note = SAVED[way]
    x, y = pair(CLEAN, content)
    assert_frame_equal(x, PENGUINS, check_dtype=False, check_exact=True)
    assert_frame_equal(y, x, check_exact=True)
    assert note in notes(y)


@pytest.mark.parametrize(("encoding", "label"), [("cp1252", "Rêve"), ("cp1250", "Łódź"), ("shift_jis", "東京")])
@pytest.mark.parametrize("above", [5, 400_000])
def test_a_code_page_is_never_guessed(encoding, label, above):
    save(("n,place\n" + "5,x\n" * above + f"6,{label}\n").encode(encoding))
    with pytest.raises(ts.InputError, match="b.csv is not in the expected encoding.*--encoding"):
        ts.read("b.csv")
    assert ts.read("b.csv", encoding=encoding).place.iloc[-1] == label


def test_a_clean_table_has_no_notes():
    assert not notes(*pair(CLEAN, CLEAN))


def write(frame, kind, **dialect):
    name = f"b.{kind}"
    if kind == "parquet":
        frame.to_parquet(name)
    elif kind == "xlsx":
        frame.to_excel(name, index=False)
    elif kind in ("jsonl", "json"):
        frame.to_json(name, orient="records", lines=kind == "jsonl", date_format="iso")
    else:
        frame.to_csv(name, **{"index": False, **dialect})
    return name


@pytest.mark.parametrize("kind", ["csv.gz", "csv.zip", "csv.bz2", "csv.xz", "parquet", "xlsx", "jsonl", "json"])
def test_every_format_equals_the_csv(kind):
    x, y = ts.read(save(CLEAN, "a.csv"), write(PENGUINS, kind))
    assert_frame_equal(x, y, check_exact=True)


LABELS = st.text(" abcxyzé,;|\"'\t\n", max_size=8).map(lambda text: f"k{text}q")
CELLS = {
    "count": st.integers(-(10**7), 10**7),
    "amount": st.integers(-(10**9), 10**9).map(lambda n: n / 1000),
    "label": LABELS,
    "day": st.datetimes(dt.datetime(1950, 1, 1), dt.datetime(2090, 1, 1)).map(lambda t: t.replace(microsecond=0)),
    "flag": st.booleans(),
}


@st.composite
def small_frames(draw):
    rows = draw(st.integers(2, 8))
    names = draw(st.lists(st.sampled_from(sorted(CELLS)), min_size=1, unique=True))
    columns = {"n": draw(st.lists(st.integers(5, 99), min_size=rows, max_size=rows))}
    for name in names:
        columns[name] = [
            draw(CELLS[name]),
            *draw(st.lists(st.none() | CELLS[name], min_size=rows - 1, max_size=rows - 1)),
        ]
    return pd.DataFrame(columns)[draw(st.permutations(list(columns)))]


DIALECTS = st.fixed_dictionaries(
    {
        "sep": st.sampled_from(",;\t|"),
        "decimal": st.sampled_from(".,"),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        "lineterminator": st.sampled_from(["\n", "\r\n"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "na_rep": st.sampled_from(["", "NA", "?"]),
        "date_format": st.sampled_from([None, "%d/%m/%Y %H:%M:%S", "%d %b %Y %H:%M:%S"]),
        "index": st.booleans(),
    }
)


def cells(frame):
    return {name: [None if pd.isna(value) else value for value in values] for name, values in frame.items()}


@settings(max_examples=60)
@given(small_frames(), st.sampled_from(["csv", "csv", "csv", "csv.gz", "parquet", "xlsx", "jsonl"]), DIALECTS)
def test_any_dialect_reads_back_equal(frame, kind, dialect):
    """Only what no file can show is given: the decimal mark for 1,234 and the order for 01/02."""
    back = ts.read(write(frame, kind, **dialect), decimal=dialect["decimal"], dayfirst=True)
    assert cells(back) == cells(frame)


@settings(max_examples=60)
@given(st.lists(st.text('ab1.,;"\n -/', max_size=30) | st.binary(max_size=30), min_size=2, max_size=2))
def test_any_content_gives_frames_or_an_input_error(contents):
    try:
        x, y = pair(*contents)
    except ts.InputError:
        return
    assert len(x) and len(y) and all(x[name].dtype == y[name].dtype for name in set(x) & set(y))


@settings(max_examples=100)
@given(
    st.lists(st.tuples(LABELS, LABELS, st.sampled_from(["", " ", "  "]), st.integers(0, 2), st.booleans()), min_size=1),
    st.sampled_from(",;\t§"),
    st.integers(0, 30),
)
def test_padded_and_ragged_rows_keep_their_cells_and_order_in_blocks_of_any_size(rows, sep, size):
    def line(first, second, padding, extra, is_spaced):
        quoted = (padding + '"' + cell.replace('"', '""').replace("z", sep) + '"' for cell in (first, second))
        return sep.join(quoted) + sep * extra + "\n" * (1 + is_spaced)

    save(f"one{sep}two\n" + f"kq{sep}kq\n" * 210 + "".join(line(*row) for row in rows))
    with pytest.MonkeyPatch.context() as patch:
        blocks = delimited.Dialect.blocks
        patch.setattr(
            delimited.Dialect, "blocks", lambda self, skipped, _: blocks(self, skipped, 700 * (size > 20) + size)
        )
        table = ts.read("b.csv", sep=sep)
    assert table[210:].to_numpy().tolist() == [[cell.replace("z", sep) for cell in row[:2]] for row in rows]


def column(*values, name="v"):
    return f"n;{name}\n" + "".join(f"{5 + index};{value}\n" for index, value in enumerate(values))


@pytest.mark.parametrize(
    ("first", "second", "message", "option", "expected"),
    [
        (column("1.250", "3.750"), column(1250, 3750), "'1.250' in row 1.*--decimal", {"decimal": ","}, [1250, 3750]),
        (column("1,250", "3,750"), column(1.25, 3.75), "--decimal", {"decimal": (",", None)}, [1.25, 3.75]),
        (column("01/02/2024"), column("2024-02-01"), "--dayfirst", {"dayfirst": True}, [pd.Timestamp("2024-02-01")]),
        (column("low", "high"), column(1, 2), "numbers in b.csv.*--labels", {"labels": ["v"]}, ["low", "high"]),
    ],
)
def test_ambiguity_names_the_option_that_settles_it(first, second, message, option, expected):
    with pytest.raises(ts.InputError, match=message):
        pair(first, second)
    assert pair(first, second, **option)[0]["v"].tolist() == expected
    assert list(pair(first, second, ignore=["V"])[0]) == ["n"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "b.csv is empty"),
        ("\n\n", "b.csv is empty"),
        (HEADER, "no rows"),
        (HEADER + BODY * 3 + "Adelie,Dream,39.1\n" + BODY, f"Line {2 + 3 * len(LINES)} of b.csv has 3 cells"),
        (HEADER + BODY * 3 + "stray\n" + BODY, "has 1 cell where"),
        ("a,b\n" + "1,x\n" * 300 + '2,"open\n' + "3,y\n" * 5, "line 302 of b.csv has a quote"),
        ("a,b\n1,5,2,5\n3,5,4,5\n6,1,7,2\n", "2 names, but its rows have 4 cells"),
        (CLEAN.encode("utf-16-le"), "encoding="),
        ("a,b\n5,7\n".encode("utf-16-le"), "needs encoding="),
        (column("13/01/2024", "01/14/2024"), "day first.*month first"),
        (gzip.compress(CLEAN.encode()), "gzip"),
        (b"\x80\x04\x95 a pickle", "pickle"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "Excel"),
        (b"PAR1 cut short", "Cannot read b.csv"),
        (b"PK\x03\x04 cut short", "Cannot read b.csv"),
        (bytes(range(256)) * 4, "encoding="),
        ('{"a": 1}\n{"a": \n', "Line 2 of b.csv is not valid JSON"),
    ],
    ids=range(17),
)
def test_a_broken_file_is_named(content, message):
    with pytest.raises(ts.InputError, match=message):
        ts.read(save(content))


def test_a_truncated_archive_is_not_read_in_part():
    with pytest.raises(ts.InputError, match="Cannot read b.csv.gz"):
        ts.read(save(gzip.compress(CLEAN.encode())[:-30], "b.csv.gz"))


@pytest.mark.parametrize(
    "options",
    [{"sep": ";;"}, {"decimal": "x"}, {"encoding": "nope"}, {"skip_rows": -1}, {"header": 0}, {"sep": (",", ";")}],
)
def test_nonsense_options_are_refused(options):
    with pytest.raises(ts.InputError, match=next(iter(options))):
        ts.read(save(CLEAN), **options)


def test_options_override_the_guesses():
    content = "made, today\n1;2\nNA;-999\n3;4\n"
    table = ts.read(save(content), sep=";", skip_rows=1, header=True, missing=["-999"], labels=["1"])
    assert cells(table) == {"1": ["NA", "3"], "2": [None, 4]}


@pytest.mark.parametrize("stray", ["about 5", "5k", "12%"])
def test_a_stray_word_is_kept_beside_the_numbers_and_is_quoted(stray):
    x, y = pair(column(*range(20)), column(*range(19), stray))
    assert x["v"].tolist() == list(range(20)) and y["v"].tolist() == [*range(19), stray]
    assert f"{stray!r} in row 20" in notes(y)


def test_real_differences_survive():
    x, y = pair(column("a", "b", "c"), column("a", "B", "c."))
    assert y["v"].tolist() == ["a", "B", "c."]
    x, y = pair(column("", ""), column(1.5, 2.5))
    assert x["v"].isna().all() and y["v"].tolist() == [1.5, 2.5] and "no values" in notes(x)
    with pytest.raises(ts.InputError, match="'%' in a.csv and no unit"):
        pair(column("12%", "15%"), column(0.12, 0.15))
    with pytest.raises(ts.InputError, match="numbers in b.csv"):
        pair(column("true", "false", "true"), column(0, 0.5, 1))


def test_long_identifiers_stay_distinct():
    assert cells(ts.read(save(column(2**60, "", 2**60 + 1))))["v"] == [2**60, None, 2**60 + 1]
    assert ts.read(save(column(10**22, 10**22 + 1)))["v"].nunique() == 2


def test_numbers_among_labels_are_spelt_alike():
    x, y = pair(column("1.0", "2.0", "3+", "4+"), column(1, 2, "3+", "4+"))
    assert x["v"].tolist() == y["v"].tolist() == [1, 2, "3+", "4+"]


def test_unusual_headers():
    assert list(ts.read(save("id,1,2,3\na,0.5,0.7,0.1\nb,0.2,0.3,0.9\n"))) == ["id", "1", "2", "3"]
    assert list(ts.read(save("Unnamed: 0.1,Unnamed: 0,a\n0,0,1.5\n1,1,2.5\n"))) == ["a"]
    for delimiter in " ,":
        np.savetxt("a.txt", np.eye(3), header=delimiter.join("abc"), delimiter=delimiter)
        assert cells(ts.read("a.txt")) == {"a": [1, 0, 0], "b": [0, 1, 0], "c": [0, 0, 1]}
    x, y = pair("colour\n" + "red\nblue\n" * 5, "color\n" + "red\nblue\n" * 5)
    assert cells(x) == cells(y) == {"colour": ["red", "blue"] * 5} and "'color' to 'colour'" in notes(y)


def test_files_with_no_header():
    x, y = pair("red,small\nblue,large\n", "green,tiny\npink,huge\n")
    assert x.to_numpy().tolist() == [["red", "small"], ["blue", "large"]] and list(y) == ["column_1", "column_2"]
    late = ts.read(save("1.5,2.5,\n" * 300 + "1.5,2.5,7\n"))
    assert late.shape == (301, 3) and late.iloc[-1, -1] == 7
    with pytest.raises(ts.InputError, match="no header and 2 columns"):
        pair("a,b,c\n5,6,8\n", "5,7\n6,9\n")


def test_what_numpy_and_pandas_write_by_default(rng):
    values = rng.standard_normal((20, 3))
    np.savetxt("a.txt", values)
    pd.DataFrame(values).to_csv("b.csv", index=False)
    x, y = ts.read("a.txt", "b.csv")
    assert np.array_equal(x, values) and np.array_equal(y, values)


def test_a_single_column():
    assert cells(ts.read(save('Prices\n\nprice\n1,5\n""\n2\n'))) == {"price": [1.5, None, 2]}
    lines = [
        "Well, it was good, and cheap too.",
        '"Never again" is all that I can say.',
        "It came late, as ever it does.",
    ]
    assert ts.read(save("\n".join(lines), "reviews.txt")).iloc[:, 0].tolist() == lines


def test_long_cells_are_read_and_the_csv_limit_is_restored():
    limit = csv.field_size_limit()
    assert len(ts.read(save(f'n,text\n5,"{"word " * 50_000}\nend"\n6,short\n'))["text"][0]) == 250_004
    assert csv.field_size_limit() == limit


def test_parquet_types():
    stored = {
        "single": pa.array([0.1, None], pa.float32()),
        "money": [decimal.Decimal("1.10"), decimal.Decimal("2.25")],
        "kind": pa.array(["a", "b"]).dictionary_encode(),
        "day": [dt.date(2024, 1, 31), None],
        "at": pa.array([dt.datetime(2024, 1, 31, 12, tzinfo=dt.UTC)] * 2, pa.timestamp("ns", "Asia/Tokyo")),
        "time": [dt.time(9, 30), dt.time(17)],
        "wait": [dt.timedelta(days=1, seconds=5), None],
        "place": [{"x": 1.5}, None],
        "nothing": [None, None],
    }
    pq.write_table(pa.table(stored), "a.parquet")
    text = (
        "single,money,kind,day,at,time,wait,place.x,nothing\n"
        "0.1,1.1,a,2024-01-31,2024-01-31T12:00Z,09:30,1 days 00:00:05,1.5,\n,2.25,b,,2024-01-31T13:00+01:00,17:00,,,\n"
    )
    x, y = ts.read("a.parquet", save(text))
    assert_frame_equal(x, y, check_exact=True)
    assert "float32" in notes(y) and x["time"][0] == pd.Timedelta("9h30min")


def test_a_parquet_folder_is_one_table_without_the_index(tmp_path):
    (tmp_path / "parts").mkdir()
    for part, rows in enumerate(([0, 1, 5], [7, 8, 20])):
        PENGUINS.iloc[rows].to_parquet(tmp_path / "parts" / f"{part}.parquet")
    assert cells(ts.read("parts")) == cells(PENGUINS.iloc[[0, 1, 5, 7, 8, 20]])


def test_sheets():
    book = openpyxl.Workbook()
    book.active.append(["See the next sheet"])
    for title in ("2023", "2024"):
        sheet = book.create_sheet(title)
        for row in [[], [None, "year", "rate"], *[[None, int(title), 1.125]] * 5]:
            sheet.append(row)
        book.save(f"{title}.xlsx")
    one = ts.read("2023.xlsx")
    assert cells(one) == {"year": [2023] * 5, "rate": [1.125] * 5} and "sheet '2023'" in notes(one)
    with pytest.raises(ts.InputError, match="'2023', '2024'.*--sheet"):
        ts.read("2024.xlsx")
    assert [table["year"][0] for table in ts.read("2024.xlsx", "2024.xlsx", sheet=("2024", "2023"))] == [2024, 2023]


def test_zip_members():
    with zipfile.ZipFile("a.zip", "w") as archive:
        for name in ("README.txt", "__MACOSX/._one.csv", "one.csv"):
            archive.writestr(name, CLEAN)
    assert "'one.csv'" in notes(ts.read("a.zip"))
    with zipfile.ZipFile("a.zip", "a") as archive:
        archive.writestr("two.jsonl", json.dumps({"a": 1}))
    with pytest.raises(ts.InputError, match="--key"):
        ts.read("a.zip")
    assert cells(ts.read("a.zip", key="two.jsonl")) == {"a": [1]}


@pytest.mark.parametrize("kind", ["csv", "csv.gz", "parquet", "jsonl"])
def test_chunks_agree_with_the_whole_though_the_oddities_come_last(kind, monkeypatch):
    table = pd.DataFrame(
        {"n": range(5, 505), "v": [*map(str, range(499)), "oops"], "note": ["x"] * 450 + ["a\nb"] * 50}
    )
    whole = ts.read(name := write(table, kind))
    monkeypatch.setattr(frames, "CHUNK_CELLS", 200)
    monkeypatch.setattr(delimited, "BLOCK", 500)
    source = ts.read(name, chunked=True)
    chunks = list(source.chunks())
    assert [len(chunk) for chunk in chunks] == list(source.sizes) and len(chunks) == 8
    assert all(chunk.dtypes.equals(source.head.dtypes) for chunk in chunks)
    assert_frame_equal(pd.concat(chunks, ignore_index=True), whole)
    assert whole["n"].tolist() == list(range(5, 505)) and list(source.notes) == whole.attrs["notes"]
    assert whole["v"].tolist()[-2:] == [498 if "csv" in kind else "498", "oops"]


def test_a_file_that_changes_between_passes_is_refused(monkeypatch):
    monkeypatch.setattr(frames, "CHUNK_CELLS", 200)
    source = ts.read(save(CLEAN), chunked=True)
    save(CLEAN + LINES[0])
    with pytest.raises(ts.InputError, match="changed"):
        source.load()


@pytest.mark.parametrize("kind", ["csv", "parquet", "npy"])
def test_chunked_files_give_the_statistic_of_the_arrays(kind, rng, monkeypatch):
    monkeypatch.setattr(frames, "CHUNK_CELLS", 300)
    x, y = rng.standard_normal((2, 500, 3))
    for name, values in (("x", x), ("y", y)):
        table = pd.DataFrame(values, columns=list("abc"))
        {"csv": table.to_csv, "parquet": table.to_parquet, "npy": lambda path, v=values: np.save(path, v)}[kind](
            f"{name}.{kind}"
        )
    options = {"locations": x[:3], "bandwidth": 2.0, "null": "chi2", "rng": 0}
    chunked = ts.me_test(*ts.read(f"x.{kind}", f"y.{kind}", chunked=True), **options)
    assert chunked.statistic == pytest.approx(ts.me_test(x, y, **options).statistic, rel=1e-4)
    assert any("saved index" in note for note in chunked.notes) == (kind == "csv")
