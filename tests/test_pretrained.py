"""`embed=` with a model's name. The two real models are downloaded on first use."""

import json
import shutil
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from calibration import assert_calibrated
from click.testing import CliRunner
from PIL import Image

import twosample_nb as ts
from twosample_nb.cli import main
from twosample_nb.core import pretrained
from twosample_nb.core.embedding import check_embed

TEXT, IMAGES = "sentence-transformers/all-MiniLM-L6-v2", "facebook/dinov2-small"
FOOD = "soup bread cheese salad pasta steak apple rice noodles pizza curry yoghurt".split()  # noqa: SIM905
ANIMALS = "tiger horse wolf rabbit zebra monkey otter camel badger giraffe leopard panda".split()  # noqa: SIM905


def notes(rng, n, animals):
    kinds = (ANIMALS if rng.random() < animals else FOOD for _ in range(n))
    return ["we talked about the {} and the {} and the {}".format(*rng.choice(kind, 3)) for kind in kinds]


def coded(texts):
    """Stands in for a model: a fixed random vector for each text."""
    return [np.random.default_rng(list(text.encode())).normal(size=6) for text in texts]


def test_real_models_in_every_function(rng, tmp_path):
    """One test, so that only one worker imports the client and loads the model."""
    x, y, state = notes(rng, 60, 0.1), notes(rng, 60, 0.7), torch.get_rng_state()
    result = ts.compare(x, y, embed=TEXT, n_resamples=199, rng=0)
    assert torch.equal(torch.get_rng_state(), state)
    top = result.clusters.iloc[0]
    kind = FOOD if top.share_x > top.share_y else ANIMALS
    assert result.reject and top.pvalue <= 0.01 and top.phrases and set(top.phrases) <= set(kind)
    assert f'texts about "{top.phrases[0]}"' in str(result) and result.to_dict()["clusters"][0]["side"] == top.side
    assert not any(text in result.to_html() for text in x + y) and "we talked" in result.to_html(examples=True)

    shouted = ts.compare(x, [text.upper() for text in notes(rng, 60, 0.1)], embed=TEXT, n_resamples=199, rng=0)
    assert shouted.reject and "capital" in str(shouted)  # the model itself ignores case
    assert ts.mmd_test(x, y, embed=TEXT, rng=0).reject
    assert ts.compare_many({"a": x[:30], "b": y, "c": x[30:]}, embed=TEXT, n_resamples=99, rng=0).reject
    assert ts.copying_test(y, notes(rng, 40, 0.7), [text + "." for text in y[:40]], embed=TEXT, rng=0).reject
    points = ts.change_points(notes(rng, 50, 0) + notes(rng, 40, 1), embed=TEXT, alpha=0.01, rng=0).points
    assert points.row.tolist() == [50] and "texts about" in points.change[0]

    model = check_embed(TEXT)[None]
    direct = pretrained._network(model, True).encode(x[:3])
    np.testing.assert_allclose(model([*x[:3], None])[:3], direct, atol=1e-5)
    start = "nothing much happened that day. " * 60
    vectors = model([start + "tigers and wolves. " * 60, start + "soup and bread. " * 60])
    assert vectors[0] @ vectors[1] < 0.9  # the texts differ only beyond the window
    with pytest.raises(ts.InputError, match="which column"):
        ts.compare(*(pd.DataFrame({"note": own, "n": 1}) for own in (x, y)), embed=TEXT)
    with pytest.raises(ts.InputError, match="takes texts"):
        ts.compare(*rng.random((2, 5, 8, 8)), embed=TEXT)

    paths = [str(tmp_path / name) for name in ("x.csv", "y.csv")]
    for path, own in zip(paths, (x, y), strict=True):
        pd.DataFrame({"Note": own, "stars": rng.integers(5, size=60)}).to_csv(path, index=False)
    done = CliRunner().invoke(main, ["compare", *paths, "--embed", f"note={TEXT}", "--json", "--n-resamples", "99"])
    assert json.loads(done.stdout)["evidence_columns"] == ["Note"]

    ts.Monitor([notes(rng, 25, 0) for _ in range(20)], embed=TEXT).save(saved := tmp_path / "notes.monitor")
    assert ts.Monitor.load(saved).check(notes(rng, 25, 1)).alarm
    other = shutil.copytree(model.folder, tmp_path / "other")
    with pytest.raises(ts.InputError, match=f"made with '{TEXT}' at revision {model.revision[:8]}"):
        ts.Monitor.load(saved, embed=other)
    modules = json.loads((other / "modules.json").read_text())
    (other / "mine.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    (other / "modules.json").write_text(json.dumps([*modules[:-1], modules[-1] | {"type": "mine.Module"}]))
    with pytest.raises(ts.InputError, match="own code is never run"):
        ts.mmd_test(x, y, embed=other)
    assert not (tmp_path / "ran").exists()

    # The image model shares the client.
    stripes = np.sin(np.arange(32) * rng.uniform(0.5, 1.5, (16, 1, 1))) * np.ones((32, 1)) + rng.random((16, 32, 32))
    images = (80 * (stripes + 1)).astype("uint8")
    upright, lying = images[:8], images[8:].transpose(0, 2, 1)
    result = ts.compare(upright, lying, embed=IMAGES, n_resamples=199, rng=0)
    assert result.statistics.pvalue["meaning"] <= 0.01 and "texture" in result.statistics.index
    assert result.clusters.pvalue[0] <= 0.05 and "more images like these" in result.to_html(examples=True)
    model = check_embed(IMAGES)[None]
    np.testing.assert_allclose(*model([Image.fromarray(images[0]), images[0] / 255]), atol=1e-5)


def test_each_distinct_text_is_embedded_once_even_in_chunks(rng):
    dask = pytest.importorskip("dask.dataframe")
    asked = []
    x, y = (pd.DataFrame({"note": rng.choice(notes(rng, 40, own), 700), "n": rng.random(700)}) for own in (0, 0.5))
    options = {"embed": {"note": lambda texts: asked.extend(texts) or coded(texts)}, "n_resamples": 19, "rng": 0}
    result = ts.compare(dask.from_pandas(x, 3), dask.from_pandas(y, 2), independent=True, **options)
    assert result.reject and result.effect.auc > 0.9 and len(result.clusters)
    assert sorted(asked) == sorted({*x.note, *y.note})


def test_the_fused_test_keeps_the_level():
    def pvalue(rng):
        x, y = (pd.DataFrame({"note": notes(rng, n, 0.3)}) for n in (25, 15))
        return ts.compare(x, y, embed={"note": coded}, n_resamples=19, rng=rng).pvalue

    assert_calibrated(pvalue)


def test_what_goes_wrong_is_named(rng, tmp_path, monkeypatch):
    x, y = (pd.DataFrame({"note": notes(rng, 10, 0), "shop": "a"}) for _ in "xy")
    for test, embed, message in [
        (ts.compare, "not a name", "is not a folder here, and could not be had"),
        (ts.compare, tmp_path, "safetensors"),
        (ts.compare, {"notes": coded}, "no column 'notes' to embed"),
        (ts.compare, {"note": 3}, "embed must be"),
        (ts.compare, {"note": lambda texts: np.full((len(texts), 2), np.nan)}, "missing or infinite"),
        (ts.mmd_test, {"note": coded}, "'shop' has no model"),
    ]:
        with pytest.raises(ts.InputError, match=message):
            test(x, y, embed=embed)
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(ts.InputError, match="pip install sentence-transformers"):
        ts.compare(x.note, y.note, embed=TEXT)
