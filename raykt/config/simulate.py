"""The shape of a simulated term. The defaults are those of the published data."""

from typing import Literal

from pydantic import Field

from raykt.config.base import Settings

Informs = Literal["everyone", "some-students", "early-attempts"]
ATTEMPTS_PER_STUDENT = 10_877 / 2_678


class Shape(Settings):
    students: int = Field(2_678, ge=1, le=20_000_000)
    attempts: int | None = Field(None, ge=1, le=50_000_000)
    items: int = Field(1_605, ge=1, le=5_000_000)
    skills: int = Field(31, ge=1, le=100_000)
    dialogues_per_attempt: float = Field(1.47, ge=0, le=10)
    turns: int = Field(8, ge=2, le=1_000)
    signal: float = Field(0.8, ge=0, le=1)
    informs: Informs = "everyone"
    seed: int = Field(0, ge=0)
