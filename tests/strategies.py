"""Boxes on a coarse grid, so that ties and exact boundaries are common."""

import numpy as np
from hypothesis import strategies as st


@st.composite
def boxes(draw):
    start = draw(st.integers(35, 50))
    low, high = draw(st.sampled_from([(1000, 2000), (1000, 4000), (1000, 4000), (2000, 4000), (0, 8000)]))
    return start / 10, (start + draw(st.integers(1, 10))) / 10, float(low), float(high)


def rows(last, max_size=12):
    """Rows of a group, a box and one more value."""
    row = st.tuples(st.integers(0, 2), boxes(), last).map(lambda parts: (parts[0], *parts[1], parts[2]))
    return st.lists(row, max_size=max_size)


confidences = st.sampled_from([0.01, 0.0499, 0.05, 0.3, 0.3, 0.9])


def arrays(table):
    table = np.array(table, float).reshape(-1, 6)
    return table[:, 1:5], table[:, 0].astype(int), table[:, 5]
