"""Dask collections on a real cluster of two worker processes, and memory maps."""

import os
from functools import partial

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import twosample_nb as ts
from twosample_nb.core.sources import MemorySource

ROWS = 1500  # in a partition
TESTS = {
    "compare": partial(ts.compare, route="linear", n_resamples=99, rng=0),
    "mmd": partial(ts.mmd_test, route="linear", n_resamples=99, rng=0),
    "me": partial(ts.me_test, optimize="none", rng=0),
    "scf": partial(ts.scf_test, optimize="none", rng=0),
}


def in_memory(test, x, y):
    """The test on the same chunks, which fixes the same features and bins."""
    return test(MemorySource(x, ROWS), MemorySource(y, ROWS))


@pytest.fixture(scope="module")
def samples():
    x, y = np.random.default_rng(0).standard_normal((2, 4 * ROWS, 3))
    return x, y + [0, 0.15, 0]


def test_a_cluster_gives_the_in_memory_statistic_even_if_a_worker_dies(samples, tmp_path):
    """One test, because starting workers is slow."""
    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings, local_directory=tmp_path) as cluster, Client(cluster) as client:
        arrays = [da.from_array(side, chunks=(ROWS, 2)) for side in samples]
        for name, test in TESTS.items():
            r = test(*arrays)
            assert r.reject and r.statistic == pytest.approx(in_memory(test, *samples).statistic, rel=1e-4), name

        frames = [pd.DataFrame(side, columns=list("abc")).assign(up=side[:, 0] > 0) for side in samples]
        r = TESTS["compare"](*(dd.from_pandas(frame, chunksize=ROWS) for frame in frames))
        assert r.statistic == pytest.approx(in_memory(TESTS["compare"], *frames).statistic, rel=1e-4)
        assert r.columns.index[0] == "b" and len(r.locations) and r.effect.high < 0.6

        def fatal(block, block_id=None):
            """Kills its worker on the second reading of one partition, which is the pass that makes the sums."""
            for mark in ("read", "died") if block_id == (2, 0) else ():
                if not (tmp_path / mark).exists():
                    (tmp_path / mark).touch()
                    if mark == "died":
                        os._exit(1)
                    break
            return block

        before = set(client.run(os.getpid).values())
        doomed = da.from_array(samples[0], chunks=(ROWS, 3)).map_blocks(fatal, meta=np.empty((0, 3)))
        r = TESTS["compare"](doomed, arrays[1])
        assert (tmp_path / "died").exists() and set(client.run(os.getpid).values()) != before
        assert r.statistic == pytest.approx(in_memory(TESTS["compare"], *samples).statistic, rel=1e-4)


@pytest.mark.parametrize("name", TESTS)
def test_memory_maps(samples, tmp_path, name):
    for side, values in zip("xy", samples, strict=True):
        np.save(tmp_path / f"{side}.npy", values)
    maps = [np.load(tmp_path / f"{side}.npy", mmap_mode="r") for side in "xy"]
    assert TESTS[name](*maps).statistic == TESTS[name](*samples).statistic
