"""Replaying a term: train on what came before a cut, and predict the days after it as `predict` would."""

import tempfile
from collections.abc import Sequence

import numpy as np

from raykt.backtest.windows import Window, checked
from raykt.config import Config
from raykt.console import say
from raykt.evaluate import Forecast, ForwardScore, score_forecast
from raykt.features import Histories, join_terms, start_known
from raykt.predict import forecast, served_in_memory
from raykt.schema import answer_times
from raykt.store import Location
from raykt.train import HERE, Runner, served_only, train


def backtest(
    histories: Histories,
    carried: Histories | None,
    windows: Sequence[Window],
    names: list[str],
    config: Config,
    on_cluster: tuple[Runner, Location] | None = None,
) -> ForwardScore:
    """The windows' predictions, pooled. At each cut, one of `names` is chosen as a night would choose it.

    The models train in this process, unless `on_cluster` gives a runner and a folder that it can reach.
    """
    times = answer_times(histories.attempts)
    forecasts, cuts = [], []
    with tempfile.TemporaryDirectory(prefix="raykt-") as scratch:
        runner, work = on_cluster or (HERE, Location.of(scratch))
        for window in checked(windows, times):
            say(f"Backtest: training on the attempts before {window.cut}")
            earlier = histories.take(np.flatnonzero(np.isfinite(times) & (times < window.start_s)))
            learned = join_terms(carried, earlier) if carried else earlier
            split = served_only(learned.attempts, config.train.split)
            folder = work / f"backtest-{window.cut}"
            model = served_in_memory(train(learned, split, names, config.train, config.seed, folder, runner))

            rows = np.flatnonzero(times < window.stop_s)
            own = forecast(model, learned, histories.take(rows), runner.map_tasks)
            asked = rows[own.rows]
            # An attempt that is known to have begun before the cut could not have had this model.
            began = histories.attempts["timestamp"].take(asked).to_numpy()
            kept = np.isfinite(times[asked]) & ~(
                start_known(histories.attempts)[asked] & (began < window.start_s)
            )
            forecasts.append([each[kept] for each in (asked, own.p, own.new_item, own.earlier_rate)])
            cuts.append({"cut": str(window.cut), "model": model.name, "attempts": int(kept.sum())})
    pooled = (np.concatenate(each) for each in zip(*forecasts, strict=True))
    rows, *others = pooled
    order = np.argsort(rows)
    whole = Forecast(histories.attempts, rows[order], *(each[order] for each in others))
    score = score_forecast("backtest", whole, config.evaluate, config.seed)
    return ForwardScore(score.metrics, score.summary | {"cuts": cuts})
