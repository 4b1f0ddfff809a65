"""Finding labels among many, in a time that does not depend on how many."""

from functools import cached_property

import numpy as np
import pyarrow as pa

from raykt.features.columns import positions
from raykt.schema import Ints

FEW_SHARE = 1 / 8  # Python finds a label about this much as fast as Arrow hashes one


class LabelIndex:
    def __init__(self, labels: pa.Array) -> None:
        self.labels = labels

    def positions(self, wanted: pa.Array) -> Ints:
        """Each one's position among the labels. An unknown one gets the position after the last."""
        if len(wanted) > FEW_SHARE * len(self.labels):
            return positions(wanted, self.labels)
        unknown = len(self.labels)
        return np.array([self._position.get(label, unknown) for label in wanted.to_pylist()], np.int32)

    def build(self) -> None:
        _ = self._position

    @cached_property
    def _position(self) -> dict[str, int]:
        return {label: position for position, label in enumerate(self.labels.to_pylist())}

    def __reduce__(self) -> tuple[type, tuple[pa.Array]]:
        """The hash map is quicker to build again than to send."""
        return LabelIndex, (self.labels,)
