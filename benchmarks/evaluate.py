"""Time the evaluation of six models and the reference, and the promotion rule, on made-up predictions."""

import argparse
import resource
import time

import numpy as np

from raykt.config.evaluate import EvaluateConfig, PromotionConfig
from raykt.evaluate import decide, evaluate
from raykt.report import render
from tests.evaluate.made_up import first_students, lengths, scored
from tests.report.runs import manifest


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--attempts", type=int, default=1_000_000, help="predictions for each model")
    parser.add_argument("--mean-history", type=int, default=4, help="attempts a student")
    parser.add_argument("--groups", type=int, default=100, help="values of one group_ column")
    options = parser.parse_args()
    students = options.attempts // options.mean_history
    schools = (np.arange(students) % options.groups).astype(str)
    test = scored(lengths(students, mean=options.mean_history), group_school=schools)

    clock = [time.perf_counter()]
    evaluation = evaluate(test, first_students(test, students // 10), EvaluateConfig(), 0)
    clock.append(time.perf_counter())
    decide(test.attempts, test.p["dkt/rl"], test.p["sakt/rl"], PromotionConfig(), 0)
    clock.append(time.perf_counter())
    render(evaluation, manifest(test, evaluation), [])
    clock.append(time.perf_counter())

    seconds = " | ".join(f"{each:.1f}" for each in np.diff(clock))
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print("| predictions a model | students | groups | evaluate, s | promotion, s | report, s | peak MB |")
    print("|---:" * 7 + "|")
    print(f"| {len(test.attempts):,} | {students:,} | {options.groups:,} | {seconds} | {peak_mb:,} |")


if __name__ == "__main__":
    main()
