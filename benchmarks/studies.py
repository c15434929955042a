"""Long simulations of `compare`: its power, what each family adds, its explanations, and the switch of routes.

    python benchmarks/studies.py [--fresh] [NAME ...]

Each study resumes its table in nbs/evaluation/results/studies. Real data comes from the folder named by TWOSAMPLE_DATA.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import problems
from harness import ROOT, run_studies
from held_out import HELD_OUT
from problems import Pair, Rng

import twosample_nb as ts
from twosample_nb.core.permutations import neg_log_pvalues, permutation_pvalue
from twosample_nb.experiments.runner import Experiment, Outcome
from twosample_nb.units.planning import LINEAR_FROM_ROWS

FOLDER = ROOT / "nbs" / "evaluation" / "results" / "studies"


def with_ablation(x: Any, y: Any, rng: int, n_resamples: int) -> Outcome:
    """The verdict, and for each family of components whether leaving it out gains (1) or loses (-1) the rejection."""
    r = ts.compare(x, y, n_resamples=n_resamples, rng=rng)
    evidence, tally = r.analysis.evidence, {}
    table = r.statistics.loc[list(evidence.statistics)]
    odds = table.weight.to_numpy()[:, None] * np.exp(
        neg_log_pvalues(np.stack([*evidence.statistics.values()])).clip(max=300)
    )
    for family in table.family.unique():
        tally[family] = int(permutation_pvalue(odds[table.family != family].sum(axis=0), 1e-9) <= r.alpha) - r.reject
    return Outcome(r.reject, tally)


def power(name: str, family: dict[str, problems.Problem], trials: int, n_resamples: int) -> Experiment:
    protocol = f"""compare at alpha = 0.05 with {n_resamples} resamples. The tally counts, for each family of
    components, the rejections that are gained less those that are lost when it is left out."""
    settings, method = [{"problem": problem} for problem in family], partial(with_ablation, n_resamples=n_resamples)
    return Experiment(name, protocol, lambda rng, problem: family[problem](rng), settings, {"compare": method}, trials)


def cluster(rng: Rng) -> Pair:
    x, y = problems.normal(rng, 300, 10)
    y[:18] = rng.standard_normal(10) + 0.3 * y[:18]
    return x, y


def topic(rng: Rng) -> Pair:
    papers = problems.papers()
    is_planted = papers["title"].str.contains("(?i)reinforcement|policy")
    x, y = problems.halves(rng, papers["abstract"][~is_planted].to_numpy(), 100)
    y[:20] = problems.draw(rng, papers["abstract"][is_planted].to_numpy(), 20)
    return list(x), list(y)


def in_patch(name: str) -> bool:
    row, column = (int(part.split()[1]) for part in name.split(", "))
    return 8 <= row < 14 and 18 <= column < 24


TOPIC_STEMS = ("reinforc", "polic", "reward", "rl", "mdp", "action", "agent")
PLANTED: dict[str, tuple[problems.Problem, Callable[[Any], bool]]] = {
    "one column": (problems.one_mean, lambda r: r.columns.index[0] == 0),
    "one correlation": (partial(problems.one_correlation, strength=1.15), lambda r: r.pairs.index[0] == (0, 1)),
    "a small cluster": (
        cluster,
        lambda r: r.locations["direction"][0] == "more y" and r.locations["nearest"][0][0] < 18,
    ),
    "an image patch": (
        problems.edited("mnist", partial(problems.patch, share=0.3)),
        lambda r: in_patch(r.columns.index[0]),
    ),
    "a topic": (topic, lambda r: r.columns.index[0].startswith(TOPIC_STEMS)),
}


def explained(sample: Pair, is_right: Callable[[Any], bool], rng: int) -> Outcome:
    r = ts.compare(*sample, n_resamples=199, rng=rng)
    return Outcome(r.reject, {"right": int(r.reject and is_right(r))})


EXPLANATIONS = Experiment(
    "explanations",
    "compare, 199 resamples, on a planted difference. The tally counts rejections whose top explanation is that one.",
    lambda rng, problem: (PLANTED[problem][0](rng), PLANTED[problem][1]),
    [{"problem": problem} for problem in PLANTED],
    {"compare": explained},
    100,
)


SWITCH_ROWS = LINEAR_FROM_ROWS // 2
SWITCH_PROBLEMS: dict[str, problems.Problem] = {
    "one_mean": partial(problems.one_mean, n=SWITCH_ROWS, strength=0.63),
    "one_correlation": partial(problems.one_correlation, n=SWITCH_ROWS, strength=0.68),
    "blobs": partial(problems.blobs, n=SWITCH_ROWS, strength=0.24),
    "small_cluster": partial(problems.small_cluster, n=SWITCH_ROWS, strength=0.65),
    "wave_in_a_square": partial(problems.wave, n=SWITCH_ROWS, d=2, periods=1.5, height=0.65),
}
SWITCH = Experiment(
    "switch",
    f"Both routes of compare on the same {SWITCH_ROWS:,} + {SWITCH_ROWS:,} rows, with 199 resamples.",
    lambda rng, problem: SWITCH_PROBLEMS[problem](rng),
    [{"problem": name} for name in SWITCH_PROBLEMS],
    {route: partial(ts.compare, route=route, n_resamples=199) for route in ("quadratic", "linear")},
    100,
)


def told(x: Any, y: Any, rng: int) -> bool:
    """The test on the right columns alone, with Bonferroni's correction for every set of their size."""
    return ts.compare(x, y, rng=rng).pvalue <= 0.05 / math.comb(x.shape[1] + 3, 3)


TOLD = Experiment(
    "told",
    "compare, 999 resamples, on the clean problem, at 0.05 over the number of sets of its size in the table.",
    lambda rng, problem: problems.LOW_DIMENSIONAL[problem](rng),
    [{"problem": name} for name in problems.LOW_DIMENSIONAL],
    {"compare": lambda x, y, rng: Outcome(told(x, y, rng), {})},
    100,
)
CLUTTERED = {
    f"{name}, {count}": problems.cluttered(each, count)
    for name, each in problems.LOW_DIMENSIONAL.items()
    for count in (3, 10, 30)
}

STUDIES = [
    power("cluttered", CLUTTERED, 100, n_resamples=199),
    TOLD,
    power("held_out", HELD_OUT, 100, n_resamples=199),
    power("standard", problems.STANDARD, 100, n_resamples=999),
    power("published", problems.PUBLISHED, 200, n_resamples=199),
    power("further", problems.FURTHER, 100, n_resamples=199),
    EXPLANATIONS,
    SWITCH,
]

if __name__ == "__main__":
    run_studies(STUDIES, FOLDER)
