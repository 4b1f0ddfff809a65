"""Posting a night's outcome as a Slack message. The URL is a secret, so no message here repeats it."""

import html
import json
import os
import time
import urllib.request
from threading import Thread
from urllib.error import HTTPError

from raykt.config.notify import NotifyConfig
from raykt.console import say
from raykt.store import Night

WAITS_BEFORE_TRIES_S = 0, 1, 2
MAX_CHARACTERS = 3000


def post_night(config: NotifyConfig, term_name: str | None, night: Night) -> None:
    url = os.environ.get(config.webhook_variable or "", "").strip()
    if not url:
        if config.webhook_variable and "webhook_variable" in config.model_fields_set:
            say(f"Nothing was posted, as ${config.webhook_variable} is not set.")
        return
    body = json.dumps(slack_message(term_name, night)).encode()
    faults: list[str | None] = []
    # A socket's timeout does not bound a name lookup, or a server that answers a byte at a time.
    sender = Thread(target=lambda: faults.append(_post(url, body, config.timeout_s)), daemon=True)
    sender.start()
    sender.join(config.timeout_s)
    if fault := faults[0] if faults else f"no answer in {config.timeout_s:g} s":
        say(f"Could not post to the webhook in ${config.webhook_variable} ({fault}).")


def slack_message(term_name: str | None, night: Night) -> dict[str, str | bool]:
    needs_attention = night.status == "failed" or night.refused or night.champion_damaged or night.stale_days
    heading = f"raykt, term {term_name or 'unknown'}: {night.outcome}" + " (synthetic data)" * night.synthetic
    lines = [f"Needs attention. {heading}" if needs_attention else heading, night.account[:MAX_CHARACTERS]]
    if night.live:
        auc, log_loss = (_figure(night.live[key]) for key in ("auc", "log_loss"))
        lines.append(f"In use: AUC {auc} and log loss {log_loss} on {night.live['attempts']:,.0f} attempts.")
    if night.run_id:
        lines.append(f"Run: {night.run_id}. Champion: {night.champion or 'none'}.")
    # Slack wants &, < and > escaped, and nothing else. They make its links and its calls to a whole channel.
    return {"text": html.escape("\n".join(lines), quote=False), "mrkdwn": False}


def _figure(value: float | None) -> str:
    return "undefined" if value is None else f"{value:.3f}"


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """urllib would follow one with no body, and call that a success."""

    def redirect_request(self, *_: object, **__: object) -> None:
        return None


def _post(url: str, body: bytes, timeout_s: float) -> str | None:
    """What went wrong, if anything."""
    if not url.startswith(("https://", "http://")):
        return "it is no http or https URL"
    for wait_s in WAITS_BEFORE_TRIES_S:
        time.sleep(wait_s)
        try:
            request = urllib.request.Request(url, body, {"Content-Type": "application/json"})
            urllib.request.build_opener(_NoRedirects).open(request, timeout=timeout_s).close()
            return None
        except HTTPError as error:
            fault = f"HTTP {error.code}"
            if error.code != 429 and error.code < 500:
                break
        except Exception as error:  # its message may quote the URL
            fault = type(getattr(error, "reason", error)).__name__
    return fault
