from dataclasses import replace

from raykt.train import HERE
from tests.support.terms import QUICK, make_frame, train_frame


def test_each_variant_gets_the_same_budget_weak_trials_stop_early_and_finished_ones_are_reused(store):
    ran = []

    def run(label, trials):
        ran.extend(trials)
        HERE.run(label, trials)

    names, sets = ["dkt/baseline", "dkt/features"], [*QUICK, "train.model.epochs=3", "train.trials=5"]
    first = train_frame(make_frame(60), names, sets, store, replace(HERE, run=run))
    tried = [
        [trial.config for trial in ran if trial.model == name and trial.screening and not trial.serves]
        for name in names
    ]
    assert tried[0] == tried[1]
    assert len(set(tried[0])) == 4
    assert {config.epochs for config in tried[0]} == {1}
    full = [(trial.model, trial.serves) for trial in ran if not trial.screening]
    assert full == [(name, serves) for name in names for serves in (False, True) for _ in range(3)]

    default = train_frame(make_frame(60), names, sets[:-1])
    for name in names:
        assert first.models[name]["validation_loss"] <= default.models[name]["validation_loss"]

    lost = ran.pop()
    lost.result.delete()
    ran.clear()
    again = train_frame(make_frame(60), names, sets, store, replace(HERE, run=run))
    assert [trial.result for trial in ran] == [lost.result]
    assert (again.reused_trials, again.models) == (27, first.models)
