"""Telling someone how a night ended: a record in the store, a webhook, and MLflow."""

from raykt.notify.night import tell_of_bad_config, tell_of_move, told
from raykt.notify.redaction import spellings

__all__ = ["spellings", "tell_of_bad_config", "tell_of_move", "told"]
