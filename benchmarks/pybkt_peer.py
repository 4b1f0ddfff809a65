"""pyBKT's chance of each answer. It runs in pyBKT's own environment, so it imports nothing of raykt's.

pyBKT 1.4.3 fails to import beside scikit-learn 1.9. It works with scikit-learn 1.5.2, numpy 1.26.4 and
pandas 2.2.3. Its C++ parts need Eigen's headers; without them it installs a pure Python version.
"""

import argparse

import numpy as np
import pandas as pd
from pyBKT.models import Model


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("answers", help="a CSV file: order_id, user_id, skill_name, correct and scored_in")
    parser.add_argument("out", help="a .npy file: [rows, 2], without forgetting and with it")
    args = parser.parse_args()
    answers = pd.read_csv(args.answers, dtype={"skill_name": str})
    p = np.full((len(answers), 2), np.nan)
    for fold in sorted(set(answers["scored_in"]) - {-1}):
        scored = answers["scored_in"] == fold
        for column, forgets in enumerate([False, True]):
            model = Model(seed=0, parallel=False)
            model.fit(data=answers[~scored].copy(), forgets=forgets)
            predicted = model.predict(data=answers[scored].copy())
            p[predicted["order_id"], column] = predicted["correct_predictions"]
    np.save(args.out, p)


if __name__ == "__main__":
    main()
