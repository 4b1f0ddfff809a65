"""Models as they are used: trained before a cut in time, and asked about the days after it."""

from raykt.backtest.carrying import histories_to_learn_from
from raykt.backtest.jobs import backtest_term, first_night_backtest
from raykt.backtest.replay import backtest
from raykt.backtest.windows import Window

__all__ = ["Window", "backtest", "backtest_term", "first_night_backtest", "histories_to_learn_from"]
