"""The whole config of a run."""

from pydantic import Field

from raykt.config.base import Settings
from raykt.config.evaluate import EvaluateConfig, PromotionConfig
from raykt.config.extract import ExtractConfig
from raykt.config.ingest import IngestConfig
from raykt.config.notify import NotifyConfig
from raykt.config.train import TrainConfig


class Config(Settings):
    term: str | None = Field(None, description="The term's name, such as `2024F`.")
    after: str | None = Field(
        None, description="The term that this one follows, whose model and histories carry over."
    )
    store: str = Field("./raykt-store", description="A folder or `s3://BUCKET/PREFIX`.")
    attempts: str | None = Field(
        None, description="A file, folder or prefix. Unset: `STORE/input/TERM/attempts/`."
    )
    dialogues: str | None = Field(
        None, description="A file, folder or prefix. Unset: `STORE/input/TERM/dialogues/`, if it exists."
    )
    seed: int = Field(0, ge=0, lt=2**31, description="Seeds training and the intervals, not the split.")
    ingest: IngestConfig = Field(default_factory=IngestConfig)
    extract: ExtractConfig = Field(default_factory=ExtractConfig)
    train: TrainConfig = Field(default_factory=TrainConfig)
    evaluate: EvaluateConfig = Field(default_factory=EvaluateConfig)
    promotion: PromotionConfig = Field(default_factory=PromotionConfig)
    notify: NotifyConfig = Field(default_factory=NotifyConfig)
    mastery_of_all_skills: bool = Field(
        False, description="Write mastery for every student and skill, not only for those practised."
    )
    keep_runs: int | None = Field(
        None, ge=1, description="After a run, prune all but this many of the newest. Unset: keep all."
    )
