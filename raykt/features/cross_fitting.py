"""Keeping a row's own answer out of its features.

Whatever a family learns from answers, it learns several times over. Each such *fit* leaves some rows out, and
a training row reads a fit that left it out. The last fit learns from every row, and serves new ones.
"""

import numpy as np
import pyarrow as pa

from raykt.schema import Ints, student_hashes, student_index

INNER_FOLDS = 5


def inner_folds(attempts: pa.Table) -> Ints:
    """Each row's inner fold, which depends on its student's id alone."""
    fold = (student_hashes(attempts) >> np.uint64(16)) % np.uint64(INNER_FOLDS)
    return fold.astype(np.int8)[student_index(attempts)]
