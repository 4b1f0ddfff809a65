"""Replaying a term: train on what came before a cut, and predict the days after it as `predict` would."""

from collections.abc import Iterator, Sequence

import numpy as np

from raykt.backtest.carrying import histories_to_learn_from
from raykt.backtest.rehearsal import OnCluster, rehearse
from raykt.backtest.windows import Window, checked
from raykt.config import Config
from raykt.console import say
from raykt.evaluate import Forecast, ForwardScore, score_forecast
from raykt.features import Histories, start_known
from raykt.predict import SavedModel
from raykt.schema import answer_times


def backtest(
    histories: Histories,
    carried: Histories | None,
    windows: Sequence[Window],
    names: list[str],
    config: Config,
    on_cluster: OnCluster | None = None,
) -> ForwardScore:
    """The windows' predictions, pooled and scored."""
    forecasts, cuts = [], []
    for window, model, own in window_forecasts(histories, carried, windows, names, config, on_cluster):
        forecasts.append((own.rows, own.p, own.new_item, own.earlier_rate))
        cuts.append({"cut": str(window.cut), "model": model.name, "attempts": len(own.rows)})
    pooled = (np.concatenate(each) for each in zip(*forecasts, strict=True))
    rows, *others = pooled
    order = np.argsort(rows)
    whole = Forecast(histories.attempts, rows[order], *(each[order] for each in others))
    score = score_forecast("backtest", whole, config.evaluate, config.seed)
    return ForwardScore(score.metrics, score.summary | {"cuts": cuts})


def window_forecasts(
    histories: Histories,
    carried: Histories | None,
    windows: Sequence[Window],
    names: list[str],
    config: Config,
    on_cluster: OnCluster | None = None,
) -> Iterator[tuple[Window, SavedModel, Forecast]]:
    """Each window's model and its predictions. One of `names` is chosen as a night would choose it."""
    times, is_start = answer_times(histories.attempts), start_known(histories.attempts)
    for window in checked(windows, times):
        say(f"Backtest: training on the attempts before {window.cut}")
        earlier = histories.take(np.flatnonzero(np.isfinite(times) & (times < window.start_s)))
        learned = histories_to_learn_from(earlier, carried, config, on_cluster)
        rows = np.flatnonzero(times < window.stop_s)
        model, own = rehearse(learned, histories.take(rows), names, config, on_cluster)

        asked = rows[own.rows]
        # An attempt that is known to have begun before the cut could not have had this model.
        began_before = is_start[asked] & (
            histories.attempts["timestamp"].take(asked).to_numpy() < window.start_s
        )
        kept = np.isfinite(times[asked]) & ~began_before
        predictions = (each[kept] for each in (asked, own.p, own.new_item, own.earlier_rate))
        yield window, model, Forecast(histories.attempts, *predictions)
