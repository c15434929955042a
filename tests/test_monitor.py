"""What a monitor says of ordinary and broken periods, and how it keeps its incidents."""

import copy
import json

import numpy as np
import pandas as pd
import pytest
from calibration import assert_calibrated
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import twosample_nb as ts
from twosample_nb.findings.sentences import in_words
from twosample_nb.monitoring import batches
from twosample_nb.monitoring.ranks import rank_pvalues

START = pd.Timestamp("2024-01-01")  # a Monday


def orders(rng, rows=200, level=0.0):
    """One day of orders. Days differ in their mean price, by far more than chance."""
    net = rng.lognormal(3 + level + rng.normal(0, 0.05), 0.4, rows).round(2)
    shop = rng.choice(["north", "south", "web"], rows, p=[0.5, 0.3, 0.2])
    return pd.DataFrame({"net": net, "gross": (1.2 * net).round(2), "weight": rng.normal(5, 1, rows), "shop": shop})


def lose(day):
    return day.assign(weight=day.weight.mask(day.index % 6 == 0))


def respell(day, label="WEB"):
    return day.assign(shop=day.shop.mask(day.index % 8 == 0, label))


def said(check):
    return " | ".join(map(in_words, check.findings))


@pytest.fixture(scope="module")
def learned():
    rng = np.random.default_rng(0)
    return ts.Monitor([orders(rng) for _ in range(30)], window=30)


@pytest.fixture
def monitor(learned):
    return copy.deepcopy(learned)


@pytest.fixture
def rng():
    return np.random.default_rng(1)


def test_false_alarms_with_periods_that_differ_in_level_and_size():
    def pvalue(rng):
        days = [rng.normal(rng.standard_t(4), 1, rng.integers(20, 200)) for _ in range(5)]
        return ts.Monitor(days[:4], alpha=0.2).check(days[4]).pvalue

    assert_calibrated(pvalue)


def images(rng, rows=40):
    return rng.normal(rng.normal(0, 0.1), 1, (rows, 8, 8)).cumsum(axis=1)


def documents(rng, rows=40):
    return [" ".join(f"word{k}" for k in rng.zipf(1.3, rng.integers(5, 15)) % 2000) for _ in range(rows)]


def many_labels(rng, rows=60):
    return pd.DataFrame(rng.normal(size=(rows, 20))).assign(label=[f"L{k}" for k in rng.integers(500, size=rows)])


@pytest.mark.parametrize("draw", [images, documents, many_labels, lambda rng: rng.normal(size=(30, 300))])
def test_fitting_the_encoder_to_the_history_does_not_make_new_periods_unusual(draw, rng):
    monitor = ts.Monitor([draw(rng) for _ in range(20)])
    pvalues = [monitor.check(draw(rng)).pvalue for _ in range(15)]
    # The checks share one history, so the count of those in the top fifth is beta-binomial.
    assert np.sum(np.array(pvalues) <= 0.2) <= stats.betabinom.ppf(0.995, 15, 4, 17)


@given(st.lists(st.integers(0, 5), min_size=2, max_size=30))
def test_the_pvalue_is_scipys_rank(scores):
    rank = stats.rankdata(-np.array(scores), method="max")[-1]
    assert rank_pvalues(np.array(scores[-1]), np.array(scores[:-1])) == pytest.approx(rank / len(scores))


FAULTS = {
    "weight is missing in 17% of rows; usually 0%": lose,
    "shop has the new label 'WEB' in 12.5% of rows": respell,
    "of rows are copies of another row": lambda d: pd.concat([d[:170], d[:30]]),
    "there are 50 rows; usually 200": lambda d: d[:50],
    "where shop is 'web', the mean of weight": lambda d: d.assign(weight=d.weight * np.where(d.shop == "web", 2.2, 1)),
    "gross does not fit the other columns": lambda d: d.assign(gross=np.r_[d.gross[19::-1], d.gross[20:]]),
    "weight is heaped on one value, 4.321,": lambda d: d.assign(weight=d.weight.mask(d.index < 30, 4.321)),
    "weight is a multiple of": lambda d: d.assign(weight=d.weight.round(1)),
    "the lowest value of weight is -999": lambda d: d.assign(weight=d.weight.mask(d.index == 0, -999)),
    "the column 'net' is missing": lambda d: d.drop(columns="net"),
    "there is a new column 'coupon'": lambda d: d.assign(coupon=1),
    "'net' changed its type: it holds text, and usually numbers": lambda d: d.astype({"net": str}),
    "'shop' changed its type: it holds numbers": lambda d: d.assign(shop=1),
    "'weight' changed its type": lambda d: d.assign(weight=[[1]] * len(d)),
    "weight is missing in 100% of rows": lambda d: d.assign(weight=None),
    "the highest value of weight": lambda d: d.assign(weight=d.weight.mask(d.index < 9, np.inf)),
    "the batch is empty": lambda d: d[:0],
    "there are 1 rows": lambda d: d[:1],
}


@pytest.mark.parametrize("sentence", FAULTS)
def test_a_fault_is_an_alarm_that_says_what_broke(learned, rng, sentence):
    check = learned.check(FAULTS[sentence](orders(rng)))
    assert check.alarm and check.reject and check.onset == 30 and sentence in said(check)
    assert json.loads(json.dumps(check.to_dict(), allow_nan=False))["findings"][0]["sentence"] in repr(check).replace(
        "\n    ", " "
    )


def test_a_lost_column_is_not_blamed_on_the_others(learned, rng):
    check = learned.check(orders(rng).drop(columns="net"))
    assert [finding.column for finding in check.findings] == ["net"] and check.columns.index[0] == "net"


def test_check_changes_nothing_and_ignores_the_order_of_rows_and_columns(monitor, rng):
    day = lose(orders(rng))
    before, first = day.copy(), monitor.check(day)
    second = monitor.check(day.iloc[::-1, ::-1])
    assert len(monitor.timeline) == 30 and day.equals(before) and said(first) == said(second)
    assert second.statistic == pytest.approx(first.statistic, rel=1e-4) == monitor.update(day).statistic


def test_a_lasting_change_is_one_incident_and_another_fault_is_another(monitor, rng):
    checks = [monitor.update(respell(lose(orders(rng))) if day >= 4 else lose(orders(rng))) for day in range(8)]
    assert [check.alarm for check in checks] == [True, False, False, False] * 2 and all(c.reject for c in checks)
    assert [check.onset for check in checks[:5]] == [30, 30, 30, 30, 34] and checks[4].findings[0].column == "shop"
    day = respell(lose(orders(rng)))
    for worse in (day.assign(weight=day.weight.round(1)), day.assign(weight=None), day.replace("north", "Nord")):
        assert monitor.check(worse).alarm
    assert not monitor.update(orders(rng)).reject
    assert monitor.incidents[["onset", "periods", "status"]].to_numpy().tolist() == [[30, 8, "ended"], [34, 4, "ended"]]


def test_broken_days_do_not_blind_the_monitor(monitor, rng):
    for _ in range(5):
        assert monitor.update(lose(orders(rng))).alarm and monitor.check(respell(orders(rng))).alarm
        monitor.update(orders(rng))


def test_nor_does_a_broken_day_in_the_first_history(rng):
    monitor = ts.Monitor([orders(rng).assign(weight=0.0), lose(orders(rng)), *(orders(rng) for _ in range(18))])
    assert monitor.check(lose(orders(rng))).alarm and monitor.timeline.score.argmax() == 0


@pytest.mark.parametrize(
    "change", [lose, respell, lambda d: d.drop(columns="net"), lambda d: d.assign(weight=d.weight + 3)]
)
def test_an_accepted_incident_is_the_new_normal(monitor, rng, change):
    assert [monitor.update(change(orders(rng))).alarm for _ in range(2)] == [True, False]
    monitor.accept()
    assert sum(monitor.update(change(orders(rng))).reject for _ in range(4)) <= 1
    assert monitor.incidents.status[0] == "accepted" and monitor.check(respell(change(orders(rng)), "www")).alarm


def test_after_accepting_a_level_the_old_one_is_unusual(monitor, rng):
    with pytest.raises(ts.InputError, match="no open incident"):
        monitor.accept()
    onset = monitor.update(orders(rng, level=1)).onset
    with pytest.raises(ts.InputError, match="began at 'period 30'"):
        monitor.accept(3)
    monitor.accept(onset)
    assert monitor.check(orders(rng)).alarm


def test_an_incident_that_fills_the_window_stays_a_fault(monitor, rng):
    checks = [monitor.update(lose(orders(rng))) for _ in range(40)]
    assert monitor.incidents.status[0] == "open" and checks[-1].reject and not monitor.check(orders(rng)).alarm
    assert sum(check.alarm and check.findings[0].measure == "missing" for check in checks) == 1


def test_an_outage_is_one_incident_and_leaves_the_history_alone(monitor, rng):
    monitor.update(lose(orders(rng)))
    assert [monitor.update([]).alarm for _ in range(35)] == [True] + [False] * 34
    check = monitor.update(lose(orders(rng)))
    assert (check.alarm, check.onset, check.n_periods) == (False, 30, 30)


def test_a_period_counts_once_a_correction_replaces_it_and_a_stale_copy_is_found(monitor, rng):
    good = orders(rng)
    first, again = monitor.update(lose(good), name="Friday"), monitor.update(lose(good)[::-1])
    assert again.alarm and again.pvalue == first.pvalue and "already recorded as Friday" in again.notes[-1]
    assert not monitor.update(good, name="Friday").reject and len(monitor.timeline) == 31 and monitor.incidents.empty
    assert "exactly those of period Friday" in said(monitor.check(good, name="Saturday"))


def shop_day(rng, day, like=None):
    """Weekends are dearer and quieter."""
    is_weekend = (day if like is None else like) % 7 >= 5
    rows = orders(rng, 80 if is_weekend else 160, level=1.5 * is_weekend)
    return rows.assign(created=START + pd.Timedelta(days=day) + pd.to_timedelta(rng.random(len(rows)), "D"))


def test_a_weekly_pattern_is_allowed_for(rng):
    days = [shop_day(rng, day) for day in range(42)]
    dated = ts.Monitor(pd.concat(days[:35]), time="created", period="D")
    listed = ts.Monitor(days[:35], ignore="created")
    for monitor in (dated, listed):
        assert sum(monitor.check(day).reject for day in days[35:]) <= 1
        halfway = shop_day(rng, 35)
        assert monitor.check(halfway.assign(net=halfway.net * 2, gross=halfway.gross * 2)).alarm
    check = dated.check(shop_day(rng, 36, like=5))
    assert check.alarm and check.onset == START + pd.Timedelta(days=36) and "at this point of the week" in said(check)
    with pytest.raises(ts.InputError, match="spans 7 periods.*replay"):
        dated.check(pd.concat(days[35:]))


def test_a_change_on_one_weekday_is_one_incident(rng):
    def day(k):
        return rng.normal(5 * (k % 7 == 5) * (1 + (k > 35)), 1, 100)

    monitor = ts.Monitor([day(k) for k in range(35)], window=35)
    checks = [monitor.update(day(k)) for k in range(35, 70)]
    assert [check.alarm for check in checks[5::7]] == [True, False, False, False, False] and checks[12].onset == 40
    assert checks[-2].onset == 40 and sum(check.alarm for check in checks) <= 5


def test_a_gap_is_an_empty_period_unless_that_weekday_is_always_closed(rng):
    days = [shop_day(rng, day, like=0) for day in range(36) if day % 7 != 6 and day != 30]
    monitor = ts.Monitor(pd.concat(days[:24]).astype({"created": str}), time="created")
    checks = monitor.replay(pd.concat(days[23:]).astype({"created": str}))
    assert {(check.period - START).days: check.alarm for check in checks if not check.n_y} == {
        27: False,
        30: True,
        34: False,
    }


def test_ids_and_months_are_left_out_but_still_watched_for_copies(rng):
    def day(k):
        return orders(rng, 100).assign(order_id=np.arange(100) + 100 * k, month=1 + k // 8)

    monitor = ts.Monitor([day(k) for k in range(24)])
    assert len(monitor.notes) == 2 and not monitor.check(day(24)).reject
    assert "order_id repeats an earlier value" in said(monitor.check(day(24).assign(order_id=np.arange(100) // 2)))


def test_images_text_and_embeddings(rng):
    pictures = ts.Monitor([images(rng) for _ in range(20)])
    assert "of the images are blank" in said(pictures.check(images(rng) * (np.arange(40) > 9)[:, None, None]))
    assert pictures.check(images(rng).transpose(0, 2, 1)).alarm
    assert "shape (4, 8)" in said(pictures.check(images(rng)[:, :4]))

    history = [documents(rng) for _ in range(20)]
    spam = [f"{text} unsubscribe" if k % 2 else text for k, text in enumerate(documents(rng))]
    assert "'unsubscribe' in 50% of rows" in said(ts.Monitor(history).check(spam))
    lengths = ts.Monitor(history, embed=lambda texts: np.array([[len(t), t.count("e")] for t in texts]))
    assert lengths.check(spam).alarm and "empty" in said(lengths.check([]))


def test_many_small_moves_add_up(rng):
    monitor = ts.Monitor([rng.normal(size=(100, 120)) for _ in range(30)])
    assert "many measures moved a little" in said(monitor.check(rng.normal(0.17, size=(100, 120))))


def test_a_large_period_is_sampled_but_counted_whole(rng, monkeypatch):
    monkeypatch.setattr(batches, "MOST_ROWS", 100)
    monitor, day = ts.Monitor([rng.normal(size=(1000, 2)) for _ in range(20)]), rng.normal(size=(1000, 2))
    day[-50:] = day[:50]
    check = monitor.check(day)
    assert check.n_y == 1000 and "5% of rows are copies" in said(check) and "100 random rows" in check.notes[0]


def test_the_row_count_can_be_left_unwatched(rng):
    assert not ts.Monitor([orders(rng) for _ in range(20)], row_count=False).check(orders(rng, 600)).reject


@pytest.mark.parametrize(
    ("history", "options", "message"),
    [
        ([np.arange(9.0) + k for k in range(10)], {}, "has 10 periods, and alpha=0.05 needs at least 19"),
        ([np.arange(9.0) + k for k in range(30)], {"alpha": 0.01}, "at least 99"),
        ([np.arange(9.0)] * 30, {"window": 5}, "window holds 5 periods"),
        ([], {}, "has 0 periods"),
        (pd.DataFrame({"a": [1, 2]}), {}, "list of periods, or a table with time="),
        (pd.DataFrame({"a": [1, 2]}), {"time": "b"}, "no time column 'b'"),
        (pd.DataFrame({"a": ["x", "y"]}), {"time": "a", "period": "D"}, "holds no dates"),
        ([pd.DataFrame({"a": [1, 2]})] * 20, {"ignore": "b"}, "no column 'b' to ignore"),
        ([np.arange(9.0)] * 20, {"period": "D"}, "period= needs dates"),
    ],
)
def test_bad_input(history, options, message):
    with pytest.raises(ts.InputError, match=message):
        ts.Monitor(history, **options)


CELLS = st.sampled_from([None, 0, -1.5, 1e308, np.inf, "web", "", "$x^{", START, True])


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.dictionaries(st.sampled_from(["net", "weight", "shop", 7]), st.lists(CELLS, min_size=3, max_size=3)))
def test_any_table_gets_a_verdict(learned, columns):
    check = copy.copy(learned).update(pd.DataFrame(columns))
    assert check.alarm and json.dumps(check.to_dict(), allow_nan=False)


def test_the_page_shows_incidents_and_keeps_text_as_text(monitor, rng):
    monitor.update(respell(orders(rng), "<script>$x^{"), name="<b>day")
    page = monitor.to_html()
    assert "1 incident is open" in page and "&lt;script&gt;$x^{" in page and "<script" not in page
    assert "<b>day" not in page and page.count("<svg") == 2


def test_a_word_among_numbers_is_not_called_missing(rng):
    def day(share):
        return pd.DataFrame(
            {"age": np.where(rng.random(300) < share, "unknown", rng.integers(90, size=300).astype(str))}
        )

    text = str(ts.Monitor([day(0.1) for _ in range(20)]).check(day(0.5)))
    assert "is missing or a word in" in text and "is missing in" not in text


def test_a_label_that_changes_within_one_segment_is_found_there(rng):
    def day(is_broken=False):
        shop, paid = rng.choice([*"abcdefghijkl"], 1200), rng.random(1200) < 0.5
        return pd.DataFrame({"shop": shop, "paid": paid & ~(is_broken & (shop == "c")), "price": rng.normal(size=1200)})

    check = ts.Monitor([day() for _ in range(20)]).check(day(is_broken=True))
    assert check.alarm and "shop is 'c'" in str(check) and "paid" in str(check)
