"""Statistics over whole runs, from SciPy. Intervals are 95 %.

A GNR (steps is NA) is never a number of steps. It counts against the success rate, it ranks below
every route that arrives, and a mean of steps is over the arrivals and stands beside that rate.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import scipy  # its subpackages load when they are first used
from numpy.typing import ArrayLike

RESAMPLES = 2_000


class Estimate(NamedTuple):
    """A value with its interval, and the number of runs behind it. Formats as "v [low, high]"."""

    value: float
    low: float
    high: float
    runs: int

    def __format__(self, spec: str) -> str:
        value, low, high = (format(number, spec or ".3g") for number in self[:3])
        return f"{value} [{low}, {high}]"

    def __repr__(self) -> str:
        return f"{self} ({self.runs:,} runs)"

    def __str__(self) -> str:
        return format(self)


def worst_last(steps: ArrayLike) -> np.ndarray:
    """Steps as floats, with infinity for a GNR: for ranks, medians and thresholds, never means."""
    values = np.asarray(steps)
    return np.where(pd.isna(values), np.inf, values).astype(float)


def wilson(successes: int, runs: int) -> Estimate:
    """A rate from its counts, with Wilson's interval."""
    low, high = scipy.stats.binomtest(int(successes), int(runs)).proportion_ci(method="wilson")
    return Estimate(float(successes / runs), float(low), float(high), int(runs))


def rate(outcomes: ArrayLike) -> Estimate:
    """The share of runs for which something is true, with Wilson's interval."""
    return wilson(int(np.count_nonzero(outcomes)), np.size(outcomes))


def bootstrap(statistic: Callable[..., Any], *samples: ArrayLike, paired: bool = False) -> Estimate:
    """`statistic(*samples)` with a percentile interval from resampling whole runs.

    The first axis of each sample is the run. `paired` samples describe the same runs.
    """
    arrays = [np.asarray(sample) for sample in samples]
    value, runs = float(statistic(*arrays)), min(map(len, arrays))
    if runs < 2:
        return Estimate(value, np.nan, np.nan, runs)
    with np.errstate(invalid="ignore"):
        resampled = scipy.stats.bootstrap(
            [np.arange(len(array)) for array in arrays],
            lambda *picks: statistic(*(array[pick] for array, pick in zip(arrays, picks))),
            paired=paired,
            vectorized=False,
            n_resamples=RESAMPLES,
            batch=100,
            method="percentile",
            rng=0,
        ).bootstrap_distribution
    # Order statistics, which unlike interpolated percentiles stay meaningful when some are infinite
    low, high = np.quantile(resampled, [0.025, 0.975], method="inverted_cdf")
    return Estimate(value, float(low), float(high), runs)


def mean(values: ArrayLike) -> Estimate:
    """The mean of one number per run. A GNR among them is refused, not dropped."""
    if pd.isna(np.asarray(values)).any():
        raise ValueError("a GNR has no number of steps: select the arrivals, and report their rate")
    values = np.asarray(values, float)
    return bootstrap(np.mean, values) if len(values) else Estimate(np.nan, np.nan, np.nan, 0)


def probability_of_improvement(steps: ArrayLike, baseline: ArrayLike) -> Estimate:
    """The chance that a run takes fewer steps than a run of the baseline. A tie counts half."""
    ours, theirs = worst_last(steps), worst_last(baseline)
    levels = np.union1d(ours, theirs)

    def shorter(x: np.ndarray, y: np.ndarray) -> float:  # Mann and Whitney's U, from counts
        n_x, n_y = (np.bincount(level, minlength=len(levels)) for level in (x, y))
        return n_x @ (len(y) - n_y.cumsum() + n_y / 2) / (len(x) * len(y))

    return bootstrap(shorter, levels.searchsorted(ours), levels.searchsorted(theirs))


def learning_curve(checkpoints: pd.DataFrame) -> pd.DataFrame:
    """One row per evaluated episode, from the checkpoints of one agent in one world.

    `success` has a Wilson interval. `mean_steps` and the 10th and 90th percentiles `steps_low` and
    `steps_high` describe the runs that arrived. `env_steps`, `n_actions` and the returns are means.
    """
    if checkpoints.duplicated(["run", "episode"]).any():
        raise ValueError("these checkpoints mix several worlds or agents: group them first")
    groups = checkpoints.astype({"steps": float}).groupby("episode")
    curve = groups.agg(runs=("run", "size"), arrived=("reached", "sum"))
    counts = list(zip(curve.arrived, curve.runs))
    rates = {count: wilson(*count)[:3] for count in set(counts)}
    curve[["success", "success_low", "success_high"]] = [rates[count] for count in counts]
    curve["mean_steps"] = groups.steps.mean()
    curve["steps_low"], curve["steps_high"] = groups.steps.quantile(0.1), groups.steps.quantile(0.9)
    means = checkpoints.columns.intersection(
        ["env_steps", "n_actions", "reward", "discounted_return"]
    )
    return curve.join(groups[list(means)].mean()).reset_index()
