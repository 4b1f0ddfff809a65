"""The page's first answer: what the predictions are fit for, and what to do about it."""

from collections.abc import Iterator
from math import isnan

from raykt.evaluate import Evaluation
from raykt.report.blocks import Answer, counted, fixed, percent
from raykt.report.in_time import CohortScore, Interval, InTime
from raykt.store import Manifest

QUESTION = "Can you act on tomorrow's predictions?"
CHANCE_AUC = 0.5
SINGLE_STUDENT_AUC = 0.7  # a rule of thumb for choices of low stakes; the whole interval must clear it
NOTABLE_BIAS = 0.03  # between the predicted and the observed share of right answers
MANY_NEW = 0.25  # of the attempts
WAIT = "Do not act on them yet. Read this page again when more students have practised."


def answer(evaluation: Evaluation, manifest: Manifest, in_time: InTime | None) -> Answer:
    if in_time is None:
        return _from_held_out(evaluation, manifest["chosen"])
    knows_students = evaluation.estimates[manifest["chosen"], "overall", "auc_vs_reference"].signs()[0] > 0
    verdict, tone, use = _fitness(in_time.overall, knows_students)
    advice = [use, *_new_items(in_time, manifest), *_bias(in_time.overall)]
    detail = [_in_words(in_time.overall.metrics["auc"]), in_time.source]
    return Answer(QUESTION, verdict, tone, detail, advice, leads=True)


def _fitness(overall: CohortScore, knows_students: bool) -> tuple[str, str, str]:
    """The verdict, its tone, and how to use the predictions."""
    auc, loss, guess_loss = (overall.metrics[name] for name in ("auc", "log_loss", "guess_log_loss"))
    guess = "giving everyone the usual rate of right answers"
    if isnan(auc.low):
        return "There is too little data to tell.", "unsure", WAIT
    if loss.value >= guess_loss.value:
        return "No. They did not beat a plain guess.", "bad", f"Do not act on them: {guess} did as well."
    if auc.low <= CHANCE_AUC:
        return "Not yet. They are not clearly better than a coin toss.", "bad", WAIT
    if not overall.beats_guess:
        use = f"Do not rely on them yet: {guess} may do as well."
        return "Not yet. They are not clearly better than a plain guess.", "unsure", use
    for_groups = "Use them to see which classes, skills or items need attention."
    if auc.high < SINGLE_STUDENT_AUC:
        return "For groups, but not for single students.", "unsure", for_groups
    if auc.low < SINGLE_STUDENT_AUC:
        return "For groups. Not shown to suit single students.", "unsure", for_groups
    if not knows_students:
        return "For groups. They are not shown to know more than how hard each item is.", "unsure", for_groups
    use = "Use them to choose practice or offer help, never to grade. Recheck each week."
    return "Yes, to guide single students.", "good", use


def _new_items(in_time: InTime, manifest: Manifest) -> Iterator[str]:
    new, known = in_time.on_items("new"), in_time.on_items("known")
    if new is None or not manifest["data"]["items"]:
        return
    share = new.attempts / in_time.overall.attempts
    remedy = "Give `predict` several students' latest rows together, so that it learns those items."
    if known and new.metrics["auc"].clearly_below(known.metrics["auc"]):
        yield f"New items ({percent(share)} of attempts) are the weak spot. {remedy}"
    elif share >= MANY_NEW:
        yield f"{percent(share)} of attempts were on new items. {remedy}"


def _bias(overall: CohortScore) -> Iterator[str]:
    expected, observed = overall.metrics["mean_p"], overall.metrics["correct_rate"]
    if abs(expected.value - observed.value) < NOTABLE_BIAS:
        return
    shares = f"it expected {percent(expected.value)} right, and {percent(observed.value)} were"
    if observed.clearly_below(expected):
        yield f"The model ran optimistic: {shares}. Offer help sooner than it suggests."
    elif expected.clearly_below(observed):
        yield f"The model ran pessimistic: {shares}. Expect false alarms."


def _from_held_out(evaluation: Evaluation, model: str) -> Answer:
    auc = Interval(*evaluation.estimates[model, "overall", "auc"].first())
    scored = evaluation.cohortings["overall"]
    source = (
        f"That is on {counted(scored.attempts[0], 'attempt')} by "
        f"{counted(scored.students[0], 'held-out student')}, and is likely to flatter: the model had seen "
        "their classmates' later answers."
    )
    if isnan(auc.low):
        verdict, tone, use = "There is too little data to tell.", "unsure", WAIT
    elif auc.low <= CHANCE_AUC:
        verdict, tone, use = "Not yet. They are not clearly better than a coin toss.", "bad", WAIT
    else:
        verdict, tone = "That has not been measured yet.", "unsure"
        use = "Use them for groups at most, and not yet for single students."
    measure = "To measure it, give each attempt a `timestamp`. It takes two days of practice."
    return Answer(QUESTION, verdict, tone, [_in_words(auc), source], [use, measure], leads=True)


def _in_words(auc: Interval) -> str:
    if isnan(auc.value):
        return "The answers were all right or all wrong, so there is no AUC."
    interval = "" if isnan(auc.low) else f", {fixed(auc.low)} to {fixed(auc.high)}"
    return (
        f"A right answer was rated above a wrong one {percent(auc.value)} of the time, where a coin gets 50% "
        f"(AUC {fixed(auc.value)}{interval})."
    )
