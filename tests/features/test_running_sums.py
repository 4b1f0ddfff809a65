import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from raykt.features.running_sums import RunningSums

EVENT = st.tuples(st.integers(0, 4), st.integers(0, 12), st.floats(-2, 2), st.sampled_from([0, 0.5, 1]))


@given(st.lists(EVENT, max_size=40))
def test_running_sums_match_a_plain_loop(events):
    group, row, value, keep = np.array(events).reshape(-1, 4).T
    running = RunningSums(group.astype(int), row.astype(int))
    asked_group, asked_row = np.divmod(np.arange(6 * 14), 14)
    sums = running.sums(value[:, None], keep[:, None], running.latest(asked_group, asked_row))
    for total, own_group, own_row in zip(sums[:, 0], asked_group, asked_row, strict=True):
        state = 0.0
        for event_group, event_row, event_value, event_keep in sorted(events, key=lambda event: event[1]):
            if event_group == own_group and event_row < own_row:
                state = event_keep * state + event_value
        assert abs(total - state) < 1e-4
