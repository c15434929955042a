import json

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import torch
from calibration import assert_calibrated
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats
from scipy.spatial.distance import cdist

import twosample_nb as ts


def table(rng, n):
    return pd.DataFrame(
        {
            "income": rng.lognormal(10, 1, n),
            "age": np.where(rng.random(n) < 0.1, np.nan, rng.integers(18, 90, n)),
            "city": rng.choice(["Oslo", "<b>Lima</b>", "$Pune$", None], n),
            "joined": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 900, n), "D"),
        }
    )


def test_distances_are_scipys(rng):
    train, held_out, generated = (table(rng, n) for n in (60, 20, 30))
    pooled = pd.concat([train, generated]).assign(joined=lambda t: (t.joined - train.joined.min()).dt.days)
    numbers = pooled[["income", "age", "joined"]]
    numbers = ((numbers - numbers[:60].mean()) / numbers[:60].std(ddof=0)).fillna(0)
    labels = pd.get_dummies(pd.DataFrame({"city": pooled.city.fillna("?"), "blank": pooled.age.isna().astype(str)}))
    points = np.c_[numbers, labels].astype(float)
    expected = cdist(points[60:], points[:60])
    pairs = ts.copying_test(train, held_out, generated[generated.columns[::-1]], rng=0).pairs
    assert pairs.distance.is_monotonic_increasing
    pairs, ranked = pairs.sort_values("generated"), np.sort(expected)
    assert pairs.train.tolist() == expected.argmin(axis=1).tolist()
    np.testing.assert_allclose(pairs.distance, ranked[:, 0])
    np.testing.assert_allclose(pairs.relative, ranked[:, 0] / ranked[:, 1:10].mean(axis=1), atol=1e-4)


def test_pvalue_of_a_small_case_is_mann_whitneys(rng):
    for _ in range(5):
        train, rows = rng.random((30, 5, 5)), rng.random((11, 5, 5))
        held_out, generated = np.split(rows * rng.permutation(11)[:, None, None], [6])  # no two distances tie
        a, b = (cdist(rows.reshape(-1, 25), train.reshape(-1, 25)).min(axis=1) for rows in (generated, held_out))
        expected = stats.mannwhitneyu(a, b, alternative="less", method="exact").pvalue
        assert ts.copying_test(train, held_out, generated, rng=0).pvalues["distance"] == pytest.approx(expected)


DRAWS = {
    "heavy tails": lambda rng, n: rng.standard_cauchy((n, 3, 2)),
    "ties": lambda rng, n: rng.poisson(1, (n, 2)),
    "repeats": lambda rng, n: rng.choice(rng.standard_normal((n // 3, 2, 2)), n),
}


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_level(draw):
    assert_calibrated(
        lambda rng: ts.copying_test(*(draw(rng, n) for n in (20, 15, 30)), n_resamples=19, rng=rng).pvalue
    )


@pytest.mark.parametrize("spread", [1, 1.5], ids=["good", "too wide"])
def test_finds_a_tenth_of_near_copies(rng, spread):
    found = 0
    for _ in range(20):
        train, held_out, generated = (rng.standard_normal((n, 5)) for n in (500, 200, 200))
        generated *= spread
        generated[:20] = train[:20] + 0.1 * rng.standard_normal((20, 5))
        found += ts.copying_test(train, held_out, generated, n_resamples=199, rng=rng).reject
    assert found >= 18


def test_a_distant_generator_passes_and_a_narrow_one_is_explained(rng):
    train, held_out, generated = rng.standard_normal((3, 300, 3))
    assert ts.copying_test(train, held_out, 2 * generated + 1, rng=0).pvalue > 0.5
    narrow = ts.copying_test(train, held_out, 0.6 * generated, rng=0)
    assert narrow.reject and "crowded" in " ".join(narrow.details())


def test_copied_table_rows_are_shown(rng):
    train, held_out, generated = (table(rng, n) for n in (300, 100, 100))
    generated = pd.concat([generated, train[40:52]])
    result = ts.copying_test(train, held_out, generated, rng=0)
    assert result.reject and not result.notes and result.pairs.train[:12].tolist() == list(range(40, 52))
    assert result.examples[0].reset_index(drop=True).equals(result.examples[1].reset_index(drop=True))
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["pairs"][0]["distance"] == 0
    page = result.to_html()
    assert "generated[100]" in page and "The samples differ" not in page and "<b>Lima" not in page
    plt.close(result.plot())


def test_embed_takes_texts_and_modules(rng):
    texts = ["".join(rng.choice(list("abcdefgh"), 40)) for _ in range(150)]
    generated = [text[::-1] for text in texts[:10]] + texts[100:]
    result = ts.copying_test(
        texts[:50],
        texts[50:100],
        generated,
        embed=lambda batch: [[t.count(c) for c in "abcdefgh"] for t in batch],
        rng=0,
    )
    assert result.reject and result.examples[0][0] == texts[0][::-1] and texts[0] not in result.to_html()
    assert texts[0] in result.to_html(examples=True)
    images = torch.tensor(rng.random((3, 30, 3, 4, 4)))
    plain, flattened = (ts.copying_test(*images, embed=embed, rng=0) for embed in (None, torch.nn.Flatten()))
    pd.testing.assert_frame_equal(plain.pairs, flattened.pairs)


def test_the_last_digit_is_no_evidence(rng):
    train, held_out, generated = rng.choice([1000.1, 1000.2, 1000.7], (3, 100, 2))
    assert ts.copying_test(train, held_out / 3 * 3 + 1e-13, generated, rng=0).pvalue == 1
    assert ts.copying_test(train.astype("f4"), held_out, generated.astype("f4"), rng=0).pvalue == 1


def test_samples_that_could_not_show_copying_are_mended_or_refused(rng):
    real, generated = table(rng, 600).assign(id=range(600)), table(rng, 300).assign(id=range(300))
    honest = ts.copying_test(real[:300], real[300:], generated, rng=0)
    assert not honest.reject and "left out as an ID" in honest.notes[0]
    assert ts.copying_test(real[:300], real[300:], real[:300].assign(id=range(900, 1200)), rng=0).reject
    assert not ts.copying_test(real[:300], real[300:], generated.drop(columns="id"), ignore="id", rng=0).notes
    with pytest.raises(ts.InputError, match="not really held out"):
        ts.copying_test(real, real[:300], generated, rng=0)
    with pytest.raises(ts.InputError, match="too few"):
        ts.copying_test(real[:590], real[590:], pd.concat([real[:40], generated]), rng=0)
    images = rng.random((2, 20, 4, 4))
    with pytest.raises(ts.InputError, match="another scale"):
        ts.copying_test(*images, 2 * images[0] - 1, rng=0)


ROWS = np.arange(12.0).reshape(6, 2)
FRAME = pd.DataFrame(ROWS, columns=["a", "b"])


@pytest.mark.parametrize(
    "samples, options, message",
    [
        ((ROWS, ROWS[:1], ROWS), {}, "held_out has 1 row"),
        ((ROWS, ROWS, ROWS[:, :1]), {}, "generated as y.*shape"),
        ((FRAME, FRAME[["a"]], FRAME), {}, "held_out as y.*'b'"),
        ((FRAME, FRAME, FRAME), {"ignore": "c"}, "no column 'c'"),
        ((FRAME, FRAME, FRAME), {"ignore": ["a", "b"]}, "no columns"),
        ((0 * ROWS, ROWS, ROWS), {}, "All rows of train are equal"),
        ((ROWS[..., None], ROWS[..., None], np.nan * ROWS[..., None]), {}, "generated has the value nan"),
        ((ROWS, ROWS, ROWS), {"alpha": 5}, "alpha"),
        ((ROWS, ROWS, ROWS), {"embed": 3}, "embed"),
    ],
)
def test_bad_input(samples, options, message):
    with pytest.raises(ts.InputError, match=message):
        ts.copying_test(*samples, **options)


rows = arrays(float, st.tuples(st.integers(2, 10), st.just(2)), elements=st.integers(-40, 40))


@given(rows, rows, st.integers(-20, 20))
def test_units_of_a_column_change_nothing(held_out, generated, power):
    first = ts.copying_test(ROWS, held_out, generated, n_resamples=19, rng=0)
    scaled = ts.copying_test(*(r * [2.0**power, 1] for r in (ROWS, held_out, generated)), n_resamples=19, rng=0)
    assert 0 < first.pvalue == scaled.pvalue <= 1 and first.pairs.equals(scaled.pairs)
