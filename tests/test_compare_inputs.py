"""Tables as people have them: gaps, odd types, IDs, look-alike labels, and any small frame."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest
from calibration import assert_calibrated
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from test_compare import mixed, null_pvalue, quick

import twosample_nb as ts


@pytest.fixture
def frames(rng):
    return [pd.DataFrame(side, columns=list("abcd")) for side in rng.standard_normal((2, 128, 4))]


@pytest.mark.parametrize("odd", [np.nan, np.inf, -np.inf, 1e300])
def test_one_odd_value_neither_alarms_nor_hides(frames, odd):
    x, y = frames
    x.iloc[3, 1] = odd
    assert not quick(x, y).reject
    r = quick(x, y.assign(a=y.a + 1))
    assert r.reject and r.columns.index[0] == "a" and r.effect.auc > 0.65


def test_a_change_in_missingness_is_named(frames):
    x, y = frames
    y.loc[::2, "c"] = np.nan
    r = quick(x, y)
    assert r.reject and r.columns.index[0] == "c" and r.columns.change["c"] == "missing 0% to 50%"
    assert quick(x, y.assign(c=None)).columns.change["c"] == "missing 0% to 100%"


def test_rare_ones_that_become_common(rng):
    x, y = rng.random((2, 128, 4)) < [[[0.02] * 4], [[0.02, 0.35, 0.02, 0.02]]]
    for dtype in (bool, int):
        r = quick(x.astype(dtype), y.astype(dtype))
        assert r.reject and r.columns.index[0] == 1 and "%" in r.columns.change[1]


def test_a_column_in_large_units_hides_nothing(frames):
    x, y = (frame.assign(d=1e4 * frame.d) for frame in frames)
    assert quick(x, y.assign(a=y.a + 1)).columns.query("pvalue <= 0.05").index.tolist() == ["a"]


def test_a_new_category_is_named(rng):
    r = quick(rng.choice(["a", "b"], 128), rng.choice(["a", "b", "c"], 128))
    assert r.reject and r.columns.change.iloc[0].startswith("'c' (new) 0% to")


def test_level_on_strings_that_are_mostly_duplicates():
    assert_calibrated(lambda rng: null_pvalue(*rng.choice(["p", "q"], (2, 40, 4), p=[0.9, 0.1]), rng))


@pytest.mark.parametrize(
    "values",
    [np.arange(256), np.arange(256) * 1.0, [f"k{i}" for i in range(256)], pd.date_range("2024", periods=256)],
    ids=["integers", "floats", "labels", "dates"],
)
def test_a_column_that_gives_the_sample_away_is_left_out(frames, values):
    x, y = frames[0].assign(serial=values[:128]), frames[1].assign(serial=values[128:])
    r = quick(x, y)
    assert r.pvalue == quick(*frames).pvalue and "'serial' was left out" in r.notes[0] and "keep=" in r.notes[0]
    assert "serial" in quick(x, y, keep=["serial"]).columns.index


def test_measurements_are_not_taken_for_ids(rng):
    x, y = (pd.DataFrame({"cents": np.sort(rng.integers(low, low + 10**6, 50)), "b": 0.5}) for low in (0, 2 * 10**6))
    r = quick(x, y)
    assert r.reject and not r.notes


def test_look_alike_labels_are_named(rng):
    r = quick(rng.choice(["<=50K", ">50K"], 60), rng.choice(["<=50K.", ">50K."], 60))
    assert r.reject and "'>50K', '>50K.'" in r.notes[0]


STORES = {
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda frame: frame.astype({"kind": "category", "paid": "category"}),
    "objects": lambda frame: frame.astype(object),
    "polars": pl.from_pandas,
    "dates as text": lambda frame: frame.astype({"when": str}),
    "dates as objects": lambda frame: frame.assign(when=frame.when.dt.date),
    "coarser dates": lambda frame: frame.astype({"when": "datetime64[s]"}),
    "decimals": lambda frame: frame.assign(size=[None if np.isnan(v) else Decimal(v) for v in frame["size"]]),
    "records": lambda frame: frame.to_dict("records"),
}


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("route", ["quadratic", "linear"])
def test_a_way_of_storing_changes_nothing(rng, store, route):
    x, y = mixed(rng, 40), mixed(rng, 50)
    expected, r = quick(x, y, route=route), quick(x, STORES[store](y), route=route)
    assert r.statistic == pytest.approx(expected.statistic) and r.columns.change.equals(expected.columns.change)


def test_single_precision_is_no_shift(rng):
    x, y = rng.choice([0.1, 0.7, 1.3], (2, 200, 2))
    r = quick(x, y.astype("float32"))
    assert r.pvalue == quick(x, y).pvalue and "float32" in r.notes[0]


def test_a_stray_word_is_noted(frames):
    x, y = frames[0], frames[1].astype({"b": str})
    y.loc[5, "b"] = "pending"
    r = quick(x, y)
    assert not r.reject and "'pending'" in r.notes[0]


def test_time_zones(rng):
    x, y = (mixed(rng, 40).assign(when=lambda frame: frame.when.dt.tz_localize("UTC")) for _ in range(2))
    assert quick(x, y.assign(when=y.when.dt.tz_convert("Asia/Tokyo"))).statistic == quick(x, y).statistic
    with pytest.raises(ts.InputError, match="time zone"):
        quick(x, mixed(rng, 40))


def test_images_with_gaps_or_on_two_scales(rng):
    x, y = rng.random((2, 40, 6, 6))
    x[0, 0, 0] = np.nan
    assert not quick(x, y).reject and "255" in quick(x, (255 * y).astype("uint8")).notes[0]


@given(st.integers(0, 10**6), st.permutations(range(4)), st.sampled_from([1e-3, 1e3, 1e9]))
@settings(max_examples=10)
def test_column_order_names_and_units_change_nothing(seed, order, unit):
    rng = np.random.default_rng(seed)
    x, y = mixed(rng, 30), mixed(rng, 25)
    others = [side.assign(size=unit * side["size"]).iloc[:, order].add_prefix("my ") for side in (x, y)]
    assert quick(*others).statistic == pytest.approx(quick(x, y).statistic, abs=0.02)


CELLS = [
    st.floats(),
    st.integers(-(2**70), 2**70),
    st.booleans(),
    st.text(max_size=12),
    st.sampled_from(["a b c d", "the of and", "x", ""]),
    st.datetimes(datetime.datetime(1000, 1, 1)),
    st.timedeltas(datetime.timedelta(days=-999), datetime.timedelta(days=999)),
    st.none(),
]


@st.composite
def small_frames(draw):
    kinds = draw(st.lists(st.sampled_from([*CELLS, st.one_of(CELLS)]), min_size=1, max_size=3))
    rows = st.lists(st.tuples(*(st.one_of(kind, kind, st.none()) for kind in kinds)), min_size=1, max_size=7)
    return pd.DataFrame(draw(rows)), pd.DataFrame(draw(rows))


@given(small_frames(), st.sampled_from(["quadratic", "linear"]))
@settings(max_examples=80)
def test_any_small_frame_gives_a_whole_result_or_an_input_error(frames, route):
    try:
        r = quick(*frames, route=route, alpha=0.5)
    except ts.InputError:
        return
    assert 0.01 <= r.pvalue <= 1 and r.effect.low <= r.effect.auc <= r.effect.high
    assert repr(r) and len(r.to_dict()["columns"]) >= 1


def test_labels_that_never_repeat_get_a_note():
    r = quick([f"cat{i}" for i in range(30)], [f"dog{i}" for i in range(30)])
    assert r.pvalue == 1 and "embed=" in r.notes[0]


def test_groups_without_counterparts_get_a_note(frames):
    assert "only one sample" in quick(*frames, groups=(np.arange(128) // 8, np.arange(128) // 7)).notes[0]


def test_notes_from_reading_images_reach_the_result(rng, tmp_path):
    for number in range(6):
        Image.fromarray(rng.integers(0, 255, (8, 8), dtype="uint8")).save(tmp_path / f"{number}.png")
    (tmp_path / "broken.png").write_bytes(b"not an image")
    images = ts.read(tmp_path)
    assert "broken.png" in " ".join(quick(images, np.array(images)).notes)
