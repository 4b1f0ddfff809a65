"""How a metric varies across the bins of a cohorting, and how much of that is chance."""

from dataclasses import dataclass

import numpy as np

from raykt.evaluate.jackknife import ALPHA, Estimate, Resampled, t_quantile
from raykt.schema import Flags, Floats

DRAWS = 2000


@dataclass(frozen=True)
class BinSpread:
    figures: dict[str, tuple[float, float, float]]  # value, low, high; NaN where undefined
    worst: int | None  # the bin with the lowest value
    from_mean: Estimate  # each bin's distance from the mean of the bins


def spread_across_bins(metric: Resampled, seed: int) -> BinSpread:
    """The published summary over the bins that have a value."""
    estimate = metric.estimate
    known = np.isfinite(estimate.value)
    bins, values = int(known.sum()), estimate.value[known]
    average, each = known / max(bins, 1), np.eye(len(known))
    figures = dict.fromkeys(("mean", "sd", "sd_chance", "min", "max", "median", "gap"), (np.nan,) * 3)
    from_mean = metric.contrast(each - average).without(~known | (bins < 2))
    if not bins:
        return BinSpread(figures, None, from_mean)

    figures["mean"] = metric.contrast(average[None]).first()
    # Bounds that hold for all bins at once also bound whichever of them is the lowest, middle or highest.
    low, high = (bound[known] for bound in estimate.interval(ALPHA / bins))
    for name, pick in ("min", np.min), ("max", np.max), ("median", np.median):
        figures[name] = pick(values), pick(low), pick(high)
    if bins > 1:
        early, late = np.flatnonzero(known)[[0, -1]]
        figures["gap"] = metric.contrast((each[late] - each[early])[None]).first()
        figures["sd"] = values.std(ddof=1), np.nan, np.nan
    if bins > 1 and np.isfinite(estimate.se[known]).all():
        chance_sds = _noise(metric, known, seed).std(1, ddof=1)
        typical, least, most = np.quantile(chance_sds, [0.5, ALPHA / 2, 1 - ALPHA / 2])
        figures["sd_chance"] = typical, least, most
        sd = figures["sd"][0]
        lows, highs = zip(
            *(_sd_bounds(one, known, seed) for one in metric.scenarios or [metric]), strict=True
        )
        figures["sd"] = sd, min(sd, *lows), max(sd, *highs)
    return BinSpread(figures, int(np.nanargmin(estimate.value)), from_mean)


def _noise(metric: Resampled, known: Flags, seed: int) -> Floats:
    """[DRAWS, known bins]: errors that vary together as the bins' own do."""
    errors, rng = metric.errors()[:, known], np.random.default_rng(seed)
    return rng.multivariate_normal(np.zeros(known.sum()), errors.T @ errors, DRAWS, check_valid="ignore")


def _sd_bounds(metric: Resampled, known: Flags, seed: int) -> tuple[float, float]:
    """The measured SD differs from the true one by no more than the SD of the noise itself."""
    sd = metric.estimate.value[known].std(ddof=1)
    widen = t_quantile(metric.estimate.df[known], ALPHA / 2) / 1.96
    reach = np.quantile((_noise(metric, known, seed) * widen).std(1, ddof=1), 1 - ALPHA)
    return max(sd - reach, 0), sd + reach
