"""Figures and pages: they show the data as it is, only findings as findings, and a user's text as text."""

import ast
import base64
import html
import io
import os
import re
import shutil
import warnings
from pathlib import Path

import matplotlib
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib import pyplot as plt
from PIL import Image
from playwright.sync_api import sync_playwright

import twosample_nb as ts
from twosample_nb.encoding.column_types import ColumnType
from twosample_nb.report.charts import Plot
from twosample_nb.report.distributions import as_numbers, distribution
from twosample_nb.report.pairs import Variable, scatter
from twosample_nb.report.registry import document

NAMES = ["<b>bold</b>", r"$x$ and $\nope{$", "</script></style>{{ 7 * 7 }}", "価格 😀", "long_" * 80]
VALUES = ["<img src=missing.png>", "$a_$", "</script>", "\"'&amp;"]


def compare(x, y, **options):
    return ts.compare(x, y, n_resamples=199, rng=0, **options)


def cards(result, names=None):
    content = document(result, names)
    return {section.title: section.cards for section in [*content.sections, *content.background]}


def drawn_texts(result, **options):
    """The texts of the result's figure, which must draw without a warning."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        if matplotlib.__version_info__ < (3, 11):  # which has no font of last resort
            warnings.filterwarnings("ignore", "Glyph")
        figure = result.plot(**options)
        figure.savefig(io.BytesIO(), format="png", dpi=30)
    plt.close(figure)
    return [text.get_text() for text in figure.findobj(plt.Text)]


@pytest.fixture(scope="module")
def frames():
    rng = np.random.default_rng(0)
    sides = [pd.DataFrame(rng.normal(2 * side, size=(80, 5)), columns=NAMES) for side in (0, 1)]
    return [side.assign(label=rng.choice(VALUES[k : k + 3], 80)) for k, side in enumerate(sides)]


@pytest.fixture(scope="module")
def table(frames):
    return compare(*frames)


@pytest.fixture(scope="module")
def images():
    x, y = np.random.default_rng(0).random((2, 50, 3, 8, 10))
    y[:, :, 1:3, 6:9] += 1
    return compare(x, y)


@pytest.fixture(scope="module")
def text():
    rng = np.random.default_rng(0)
    common = ["parcel", "order", "driver", "box", "street", "morning", "price", "shop"]
    x, y = (
        [f"{' '.join(rng.choice(common, 5))} {own} <b>$x$</b></script>" for _ in range(60)]
        for own in ("arrived quickly", "broken refund")
    )
    return compare(x, y)


@pytest.fixture(scope="module")
def named():
    return ts.hotelling_test(np.arange(10.0), np.arange(10.0) + 1)


@pytest.fixture(scope="module")
def browser():
    """Chromium. Without it the test skips, except in CI."""
    with sync_playwright() as playwright:
        names = ("chromium", "chromium-browser", "google-chrome", playwright.chromium.executable_path)
        path = next(filter(None, map(shutil.which, names)), None)
        if path is None:
            (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium; try `playwright install chromium`")
        # Chromium dies if the path of its socket in TMPDIR is longer than 107 bytes.
        browser = playwright.chromium.launch(executable_path=path, env={**os.environ, "TMPDIR": "/tmp"})
        yield browser
        browser.close()


@pytest.mark.parametrize(
    ("kind", "expected"),
    [
        ("table", [*NAMES[:4], *VALUES, "Columns that differ"]),
        ("images", ["Pixels that differ", "50 images"]),
        ("text", ["<b>$x$</b></script>", "refund", "60 documents"]),
    ],
)
def test_page_in_a_browser(browser, request, tmp_path, kind, expected):
    path = tmp_path / "report.html"
    request.getfixturevalue(kind).to_html(path, names=("</title><b>old", "new"), examples=True)
    page, requests, complaints = browser.new_page(offline=True), [], []
    page.on("request", lambda sent: requests.append(sent.url))
    page.on("console", lambda message: complaints.append(message.text))  # a request that the page's policy blocks
    page.goto(path.as_uri())

    assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()] and not complaints
    assert page.inner_text("h1") == "The samples differ"
    body = page.inner_text("body")
    assert [each for each in [*expected, "from </title><b>old to new"] if each not in body] == []
    assert page.locator("script, link, a, img:not([src^='data:']), b:text-is('bold'), b:text-is('$x$')").count() == 0
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    for media, width in (("screen", 1200), ("screen", 340), ("print", 690)):
        page.emulate_media(media=media)
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.close()


def test_names_stay_text_in_a_figure(table):
    texts = drawn_texts(table, names=(r"$\nope$", "new"))
    assert {*NAMES[:3], "$a_$", "</script>", r"$\nope$ (80 rows)"} <= set(texts)


def test_report_touches_no_private_name():
    for path in (Path(ts.__file__).parent / "report").glob("*.py"):
        nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
        names = [node.attr for node in nodes if isinstance(node, ast.Attribute) and ast.unparse(node.value) != "self"]
        names += [node.name for node in nodes if isinstance(node, ast.alias)]
        names += [node.value for node in nodes if isinstance(node, ast.Constant) and isinstance(node.value, str)]
        assert [name for name in names if re.fullmatch(r"_[a-zA-Z]\w*", name)] == [], path.name


def test_a_location_shows_the_users_rows_in_the_columns_that_set_it_apart(rng):
    x, y = (pd.DataFrame(rng.normal(size=(200, 14))).add_prefix("c") for _ in "xy")
    y.loc[:39, ["c3", "c8"]] = rng.normal(4, 0.2, (40, 2))
    card = cards(compare(x, y), ("March", "April"))["Where the samples differ most"][0]
    (chart,) = card.charts
    assert card.title == "April has more rows of this kind" and {row[0] for row in chart.rows} == {"c3", "c8"}
    for name, *cells in chart.rows:
        numbers = [int(header.removeprefix("row ")) for header in chart.header[1:]]
        assert max(numbers) < 40 and list(map(float, cells)) == pytest.approx(list(y[name][numbers]), rel=1e-5)


def test_a_patch_is_mapped_where_it_is(images):
    patch = np.zeros((8, 10), dtype=bool)
    patch[1:3, 6:9] = True
    maps = re.findall(r'alt="difference" src="data:image/png;base64,([^"]+)"', images.to_html(examples=True))
    assert len(maps) >= 2  # of the averages, and of each location
    for data in maps:
        pixels = np.asarray(Image.open(io.BytesIO(base64.b64decode(data)))).astype(int)
        warmth = pixels[..., 0] - pixels[..., 2]  # orange is brighter in y
        assert warmth[patch].mean() > 100 > np.abs(warmth[~patch]).mean()
    marked = cards(images)["Pixels that differ"][0].charts[0].images[3]
    assert (marked[patch] == 0).all() and (marked[~patch] == 255).mean() > 0.9
    assert "beyond chance" in drawn_texts(images)


def test_words_are_listed_under_their_sample(text):
    of_x, of_y, _, phrases = (card.charts[0] for card in cards(text)["Words that differ"])
    assert "broken refund" in phrases.labels
    assert all("broken refund" in "".join(each) for each in cards(text)["Words that differ"][1].charts[1].passages)
    assert set(of_x.labels[:2]) == {"arrived", "quickly"} and set(of_y.labels[:2]) == {"broken", "refund"}
    assert of_y.shares[:, 0].tolist() == [0, 1]
    assert "refund" in drawn_texts(text)


def test_a_changed_pair_is_drawn(rng):
    a, noise = rng.normal(size=(2, 200))
    x, y = (pd.DataFrame({"a": a, "nearest": sign * a + noise / 2}) for sign in (1, -1))
    (card,) = cards(compare(x, y))["Columns that go together differently"]
    of_x, of_y = (np.corrcoef(layer.across, layer.up)[0, 1] for layer in card.charts[0].layers)
    assert card.title == "a with nearest" and of_x > 0.8 and of_y < -0.8


def test_a_pair_chart_shows_the_label_concerned(rng):
    x, y = (pd.DataFrame({"shop": rng.choice([*"ABCDEFGHIJ"], 600), "price": rng.normal(size=600)}) for _ in "xy")
    x.loc[x.shop == "J", "price"] += 2
    y.loc[y.shop == "J", "price"] -= 2
    y["price"] = np.sort(x.price)[y.price.rank().astype(int) - 1]  # the same prices, in other shops
    (bars,) = cards(compare(x, y))["Columns that go together differently"][0].charts
    assert bars.title == "share for which shop is 'J'"
    expected = [(side.shop == "J").groupby(pd.qcut(side.price, 4), observed=True).mean() for side in (x, y)]
    assert bars.shares == pytest.approx(np.array(expected))


def test_a_segment_leads_the_page_with_a_chart_of_its_own_rows(rng):
    x, y = (pd.DataFrame({"shop": [*"ABCDEFGH"] * 50, "paid": rng.choice(["cash", "card"], 400)}) for _ in "xy")
    y.loc[y.shop == "C", "paid"] = "voucher"
    x.loc[rng.random(400) < 0.125, "paid"] = "voucher"
    card = document(compare(x, y), ("March", "April")).sections[0].cards[0]
    assert "where" in card.title and "in March and" in card.caption
    rule = card.title.partition(" where ")[2].replace(" is ", " == ")
    column, (bars,) = card.title.split()[0], card.charts
    for shares, side in zip(bars.shares, (x, y), strict=True):
        expected = side.query(rule)[column].value_counts(normalize=True).reindex(bars.labels, fill_value=0)
        assert shares == pytest.approx(expected.to_numpy())


def test_a_chart_and_its_sentence_count_the_same_rows(rng):
    x, y = (pd.DataFrame({"paid": 1.0 * (rng.random(300) < share)}) for share in (0.2, 0.6))
    y.loc[:149, "paid"] = np.nan
    (card,) = cards(compare(x, y), ("March", "April"))["Columns that differ"]
    gaps, values = sorted(card.charts, key=lambda bars: len(bars.labels))
    assert values.shares[:, 1] == pytest.approx([x.paid.mean(), y.paid.mean()]) and gaps.shares.tolist() == [[0], [0.5]]
    assert f"{x.paid.mean():.0%} in March and {y.paid.mean():.0%} in April" in card.caption


def test_the_samples_have_their_names_everywhere(rng):
    x, y = (pd.DataFrame(rng.normal(mean, size=(60, 2)), columns=["a", "b"]) for mean in (0, 2))
    result = compare(pd.concat([x, x[:20]]), y)
    page = re.sub(r"<style.*?</style>|<[^>]*>", " ", result.to_html(names=("March", "April")), flags=re.S)
    for text in (page, " ".join(result.summary(("March", "April")).split())):
        assert "20 in March and 0 in April" in text and not re.search(r"\b[xy]\b", text)


def test_embedded_rows_are_shown_as_they_were_given(rng):
    x, y = rng.random((2, 40, 5, 5))
    y[:, 0] = 1
    result = compare(x, y, embed=lambda batch: np.asarray(batch).mean(axis=2))
    for name, images in zip("xy", (x, y), strict=True):
        (chart,) = next(c for c in cards(result)["The most typical images"] if c.title.endswith(name)).charts
        original = images[int(chart.labels[0].removeprefix("row "))]
        assert chart.images[0][..., 0] / 255 == pytest.approx(original, abs=0.02)
    assert not re.search(r"column \d", result.to_html())


def test_pairs_and_contexts_are_in_the_headline(rng):
    x = pd.DataFrame({"ward": [*"AB"] * 40, "days": rng.normal(10, 3, 80)})
    y = x.assign(days=x.days + rng.normal(4, 1, 80))
    paired, given = (compare(x, y, **design).to_html() for design in ({"paired": True}, {"given": "ward"}))
    assert "<h1>The samples differ within pairs" in paired and "y less x, pair by pair" in paired
    assert "<h1>The samples differ beyond what is explained by" in given and "at the same context" in given


@pytest.mark.parametrize("shift", [0, 3])
def test_many_samples(rng, shift):
    names = ["<b>north</b>", "$a_$", ("east", 1), 4]
    rows = rng.normal(size=(40, 2))  # nearly the same rows in each, so only the shift can be found
    samples = {name: rows + rng.normal(0, 0.1, (40, 2)) + [shift * (name == "$a_$"), 0] for name in names}
    result = ts.compare_many(samples, n_resamples=199, rng=0)
    page, (heatmap,) = result.to_html(), cards(result)["Every two samples"][0].charts
    assert heatmap.labels == list(map(str, result.order)) and "<b>north" not in page
    assert ("<h1>The 4 samples are not all alike" in page) == ("$a_$: column 0" in page) == bool(shift)
    assert (np.nan_to_num(heatmap.values) > 0).sum() == 6 * bool(shift)


@pytest.mark.parametrize("shape", [(60, 3), (30, 6, 6)])
def test_no_findings_without_a_difference(rng, shape):
    x = rng.normal(size=shape)
    result = compare(x, x + rng.normal(0, 0.1, shape))  # closer than independent samples, so never rejected
    page = result.to_html(examples=True)
    assert not result.reject and "<h1>No difference was detected</h1>" in page and "not findings" in page
    assert not re.search("same|identical|that differ|differ most|What changed", page)


def test_only_significant_columns_are_findings(rng):
    result = compare(rng.normal(size=(80, 6)), rng.normal(size=(80, 6)) + [0, 0, 2, 0, 0, 0], alpha=0.01)
    assert [card.title for card in cards(result)["Columns that differ"]] == ["column 2"]


def test_a_difference_below_min_effect_is_neither_verdict(rng):
    page = compare(rng.normal(size=100), rng.normal(1, size=100), min_effect=0.95).to_html()
    assert "<h1>A difference, but not shown to be large enough</h1>" in page


ODD = {
    "constant": (np.ones((20, 2)), np.ones((20, 2))),
    "five rows": (np.ones(5), np.zeros(5)),
    "all missing": (pd.DataFrame({"a": [np.nan] * 9}), pd.DataFrame({"a": [np.nan] * 9})),
    "blank images": (np.zeros((6, 4, 4)), np.zeros((6, 4, 4))),
    "tuple names": tuple(pd.DataFrame({("a", 1): np.sin(np.arange(20)) + shift}) for shift in (0, 3)),
}


@pytest.mark.parametrize("name", ODD)
def test_degenerate_data(name):
    result = compare(*ODD[name])
    page = result.to_html()
    assert ("<h1>The samples differ" in page) == result.reject and not re.search(r"\bnan\b", page)
    assert result.verdict() in [text.replace("\n", " ") for text in drawn_texts(result)]


@pytest.mark.parametrize(
    ("test", "shape", "shows"),
    [
        ("mmd_test", (2,), "reshuffles"),
        ("linear_mmd_test", (2,), "pairs of rows"),
        ("classifier_test", (2,), "balanced accuracy"),
        ("me_test", (2,), "column 1"),
        ("me_test", (4, 4), 'alt="no. 1"'),
        ("scf_test", (14,), "the dark line"),
    ],
)
def test_named_tests(rng, test, shape, shows):
    result = getattr(ts, test)(rng.normal(size=(60, *shape)), rng.normal(3, size=(60, *shape)), rng=0)
    page = html.unescape(result.to_html(examples=True))
    assert "<h1>The samples differ" in page and shows in page and result.method in page
    assert result.verdict() in drawn_texts(result)


COLUMNS = {
    "number": st.floats(),
    "date": st.none() | st.datetimes().map(lambda moment: np.datetime64(moment, "us")),
    "duration": st.none() | st.integers(-(10**17), 10**17).map(pd.Timedelta),
    "category": st.none() | st.text(max_size=2),
}


@pytest.mark.parametrize("kind", COLUMNS)
@given(data=st.data())
def test_any_column_fits_its_chart(kind, data):
    x, y = (pd.Series(data.draw(st.lists(COLUMNS[kind], min_size=4, max_size=40))) for _ in "xy")
    charts, _ = distribution(x, y, column_type := ColumnType(kind))
    if kind == "category":
        assert charts[0].shares.sum(axis=1) == pytest.approx([1, 1])
    else:
        both = Variable(np.r_[as_numbers(x, column_type), as_numbers(y, column_type)], "", column_type)
        charts.append(scatter(both, both, np.arange(len(both.values)) < len(x), np.random.default_rng(0)))
    for plot in (chart for chart in charts if isinstance(chart, Plot)):
        places = np.concatenate([[*layer.across, *layer.up] for layer in plot.layers])
        assert ((places >= 0) & (places <= 1)).all() and all(0 <= at <= 1 for at, _ in plot.across.ticks)


def test_a_page_is_repeatable_and_touches_no_pyplot_state(frames, table):
    before = plt.get_fignums(), dict(matplotlib.rcParams.copy())
    assert table.to_html() == compare(*frames).to_html()
    assert (plt.get_fignums(), dict(matplotlib.rcParams.copy())) == before


def test_a_figure_shows_once_in_a_notebook():
    manager = pytest.importorskip("jupyter_client.manager")
    kernel, client = manager.start_new_kernel(env={**os.environ, "MPLBACKEND": "inline"})

    def figures(code):
        shown = []
        reply = client.execute_interactive(code, timeout=120, output_hook=lambda out: shown.append(out["content"]))
        assert reply["content"]["status"] == "ok", reply["content"]
        return sum("image/png" in content.get("data", ()) for content in shown)

    try:
        figures("import twosample_nb as ts; r = ts.hotelling_test([1, 2, 3], [2, 4, 5])")
        cells = ["r.plot()", "r.plot()", "figure = r.plot()", "r.plot(); r.to_html()", "1"]
        assert [figures(cell) for cell in cells] == [1, 1, 1, 1, 0]
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)


def test_a_new_report_gets_the_permissions_of_any_new_file(named, tmp_path):
    named.to_html(tmp_path / "report.html")
    (tmp_path / "other").touch()
    assert (tmp_path / "report.html").stat().st_mode == (tmp_path / "other").stat().st_mode


def test_a_report_replaces_an_older_one(named, tmp_path):
    path, link = tmp_path / "report.html", tmp_path / "latest"
    path.write_text("old")
    path.chmod(0o640)
    assert named.to_html(path) == path.read_text(encoding="utf-8") and path.stat().st_mode & 0o777 == 0o640
    link.symlink_to(path)
    assert named.to_html(link, names=("é", "b")) == path.read_text(encoding="utf-8") and link.is_symlink()


@pytest.mark.parametrize(
    ("fault", "raised"),
    [(OSError(28, "No space left on device"), ts.InputError), (KeyboardInterrupt, KeyboardInterrupt)],
)
def test_a_failed_write_leaves_the_old_report(named, tmp_path, monkeypatch, fault, raised):
    def fail(descriptor):
        raise fault

    path = tmp_path / "report.html"
    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(raised):
        named.to_html(path)
    assert path.read_text() == "old" and os.listdir(tmp_path) == ["report.html"]


@pytest.mark.parametrize(
    ("name", "cause"),
    [("", "is a folder"), ("no/report.html", "No such file"), ("a.csv", "may hold data"), ("link.html", "hold data")],
)
def test_a_bad_path_is_refused_before_the_page_is_made(named, tmp_path, monkeypatch, name, cause):
    (tmp_path / "a.csv").write_text("a\n1\n")
    (tmp_path / "link.html").symlink_to(tmp_path / "a.csv")
    monkeypatch.setattr("twosample_nb.report.page.document", lambda *result: pytest.fail("the page was made"))
    with pytest.raises(ts.InputError, match=cause):
        named.to_html(tmp_path / name)
    assert (tmp_path / "a.csv").read_text() == "a\n1\n" and len(os.listdir(tmp_path)) == 2


def test_bad_options(named):
    with pytest.raises(ts.InputError, match="names must be a pair"):
        named.plot(names="ab")
    with pytest.raises(ts.InputError, match="path must name a file"):
        named.to_html(3)
