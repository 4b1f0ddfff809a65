"""Whether a file's `timestamp` is when attempts began, and not when their answers were saved.

A time stamped at the answer gives the answer away, as the gap before it holds the attempt's own duration.
"""

import numpy as np

from raykt.schema import Floats

LEAST_TYPICAL_DURATION_S = 3  # saving a row twice takes less, and answering takes more
LEAST_SHARE_THAT_END_LATER = 0.9  # a first answer and a last one are apart only where the first was wrong
ROWS_THAT_MUST_VARY = 20


def ends_show_starts(timestamp: Floats, ended_at: Floats, response_time_s: Floats) -> bool:
    """Whether the spans from `timestamp` to `ended_at` look like the time that students took.

    The verdict is on all of a file's answered rows, so that it tells nothing about any one of them.
    """
    spans = ended_at - timestamp
    has_both = ~np.isnan(spans)
    spans, response_time_s = spans[has_both], response_time_s[has_both]
    if not len(spans) or np.mean(spans > 0) < LEAST_SHARE_THAT_END_LATER:
        return False
    low, typical, high = np.quantile(spans, [0.1, 0.5, 0.9])
    if len(spans) >= ROWS_THAT_MUST_VARY and high - low <= 1:  # one stamp twice, by two clocks or zones
        return False
    response_time_s = response_time_s[~np.isnan(response_time_s)]
    if len(response_time_s) and typical < np.median(response_time_s) / 2:
        return False  # the answering did not happen between the two
    return bool(typical >= LEAST_TYPICAL_DURATION_S)
