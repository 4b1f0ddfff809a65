"""Telling someone how a night ended: a record in the store, a webhook, and MLflow."""

from raykt.notify.night import tell_of_bad_config, tell_of_move, told

__all__ = ["tell_of_bad_config", "tell_of_move", "told"]
