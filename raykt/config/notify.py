"""Who is told how a night ended."""

from pydantic import Field

from raykt.config.base import Settings


class NotifyConfig(Settings):
    max_export_age_days: float | None = Field(
        None, gt=0, description="Exit 4 if no new attempts have arrived for longer than this. Unset: never."
    )
    webhook_variable: str | None = Field(
        "RAYKT_WEBHOOK_URL",
        pattern=r"^[A-Za-z_]\w*$",
        description="The environment variable with a webhook's URL, where each night's outcome is posted.",
    )
    mlflow_uri: str | None = Field(
        None,
        pattern=r"^https?://[^@?\s]+$",
        description="An MLflow tracking server to log each run to, with no password in its address.",
    )
    mlflow_experiment: str | None = Field(None, description="The experiment's name. Unset: `raykt-TERM`.")
    timeout_s: float = Field(60, gt=0, description="How long the webhook, and then MLflow, may take in all.")
