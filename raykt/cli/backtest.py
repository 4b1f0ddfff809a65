"""`raykt backtest`."""

from datetime import datetime
from typing import Annotated, Any

from typer import Option

from raykt.cli import options

Cuts = Annotated[
    list[datetime] | None,
    Option(
        "--cut", formats=["%Y-%m-%d"], metavar="DATE", help="Train on what came before this day. Repeatable."
    ),
]


def backtest(
    term: options.Term = None,
    store: options.Store = None,
    attempts: options.Attempts = None,
    dialogues: options.Dialogues = None,
    after: options.After = None,
    named_cuts: Cuts = None,
    cuts: Annotated[int, Option(min=1, help="How many cuts to choose, where none is named.")] = 6,
    days: Annotated[int, Option(min=1, max=366, help="How many days to predict after each cut.")] = 7,
    backbone: options.Backbones = None,
    variant: options.Variants = None,
    seed: options.Seed = None,
    config_file: options.ConfigFile = None,
    sets: options.Sets = None,
    as_json: options.Json = False,
) -> None:
    """Replay a term with cuts in time, and say how well the days after each were predicted."""
    from raykt.backtest import backtest_term
    from raykt.config import load_config

    flags: dict[str, Any] = {"term": term, "store": store, "attempts": attempts, "dialogues": dialogues}
    flags |= {"after": after, "seed": seed, "train.backbones": backbone, "train.variants": variant}
    with options.answering(as_json) as answer:
        config = load_config(config_file, sets or (), flags)
        result = backtest_term(config, [cut.date() for cut in named_cuts or ()], cuts, days)
        answer(result, _text(result))


def _text(result: dict[str, Any]) -> str:
    def row(name: str, figures: dict[str, Any]) -> list[str]:
        auc, low, high, *others = (
            options.figure(figures[key])
            for key in ("auc", "auc_low", "auc_high", "log_loss", "guess_log_loss", "acc")
        )
        return [options.printable(name), f"{figures['attempts']:,}", auc, f"{low} to {high}", *others]

    rows = [["", "attempts", "AUC", "95% interval", "log loss", "of a guess", "ACC"], row("all", result)]
    for cohorting, cohorts in result["cohorts"].items():
        rows += [row(f"{cohorting}: {each['cohort']}", each) for each in cohorts]
    cuts = [[each["cut"], each["model"], f"{each['attempts']:,}"] for each in result["cuts"]]
    lines = [*options.columns([["cut", "model", "attempts predicted"], *cuts]), "", *options.columns(rows)]
    return "\n".join(["The data is synthetic."] * result["synthetic"] + lines)
