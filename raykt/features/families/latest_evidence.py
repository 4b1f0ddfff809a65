"""The evidence as the published method has it: the latest values, with no running means."""

from dataclasses import dataclass

from raykt.features.families.evidence import Evidence


@dataclass(frozen=True)
class LatestEvidence(Evidence):
    about = "The latest dialogue's scores and aux_ values"
    views = ("latest",)


FAMILY = LatestEvidence
