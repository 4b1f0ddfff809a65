"""The `ingest` section."""

from typing import Literal

from pydantic import Field, field_validator

from raykt.config.base import Settings


class IngestConfig(Settings):
    format: str | None = Field(
        None, description="The attempts' format, such as `datashop-steps`. Unset: recognised in each file."
    )
    columns: dict[str, str | None] = Field(
        {},
        description="The file's name for an attempts column, as in `student_id: Learner`. "
        "`null` leaves a column unread.",
    )
    dialogue_columns: dict[str, str | None] = Field({}, description="The same, for dialogues.")
    roles: dict[str, Literal["student", "tutor", "skip"]] = Field(
        {}, description="More names for the speakers of a dialogue, as in `coach: tutor`."
    )
    kc_model: str | None = Field(
        None, description="The DataShop KC model that gives the skills. Unset: the tutor's own."
    )
    xapi_home_page: str | None = Field(
        None,
        description="The `homePage` whose xAPI accounts go by their name alone. Others are `HOMEPAGE|NAME`.",
    )
    correct_threshold: float | None = Field(
        None, gt=0, description="The least score that counts as correct. Unset: partial credit is refused."
    )
    timestamp_is_start: bool | None = Field(
        None,
        description="Whether `timestamp` is when the student first saw the item, and not when the answer "
        "was saved. Unset: only where the format or the file's `ended_at` shows it.",
    )
    date_order: Literal["day-first", "month-first"] | None = Field(
        None, description="How to read `01/02/2024`. Unset: as the file's other dates show."
    )
    decimal_mark: Literal["point", "comma"] | None = Field(
        None, description="How to read `1,234`. Unset: as the column's other numbers show."
    )
    timezone: str = Field("UTC", description="The zone of times that name none, such as `America/Chicago`.")
    encoding: str | None = Field(
        None, description="The encoding of text files. Unset: UTF-8, UTF-16 or Latin-1, as detected."
    )
    max_set_aside_share: float = Field(
        0.05, ge=0, le=1, description="A run fails when a larger share of its rows or dialogues is faulty."
    )
    max_line_mb: int = Field(16, ge=1, le=512, description="The longest line, JSON record or dialogue.")

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        from zoneinfo import ZoneInfo

        try:
            if name != "UTC":  # which needs no zone database
                ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            raise ValueError("give an IANA time zone, such as America/Chicago") from None
        return name

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            "a".encode(name or "utf-8")
        except LookupError:
            raise ValueError("give an encoding that Python knows, such as cp1251") from None
        return name
