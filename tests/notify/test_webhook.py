import pytest

from raykt.config import load_config
from raykt.config.notify import NotifyConfig
from raykt.errors import InputError
from raykt.notify.webhook import post_night
from raykt.store import Night, now

NIGHT = Night(now(), "published", reason='Worse for <!channel> & "*B*".')


def test_a_users_label_is_no_markup(webhook):
    post_night(NotifyConfig(), "2024F", NIGHT)
    text = 'raykt, term 2024F: not promoted\nWorse for &lt;!channel&gt; &amp; "*B*".'
    assert webhook.posts == [{"text": text, "mrkdwn": False}]


@pytest.mark.parametrize(
    ("statuses", "posts", "fault"),
    [([503, 429], 3, None), ([500] * 3, 3, "HTTP 500"), ([404], 1, "HTTP 404"), ([302], 1, "HTTP 302")],
)
def test_only_a_passing_fault_is_tried_again(webhook, capfd, statuses, posts, fault):
    webhook.statuses += statuses
    post_night(NotifyConfig(), "2024F", NIGHT)
    log = capfd.readouterr().err
    assert len(webhook.posts) == posts and (fault in log if fault else not log) and webhook.secret not in log


def test_a_mistyped_url_is_not_repeated(webhook, monkeypatch, capfd):
    monkeypatch.setenv("RAYKT_WEBHOOK_URL", f"{webhook.address}/{webhook.secret} x")
    post_night(NotifyConfig(), "2024F", NIGHT)
    log = capfd.readouterr().err
    assert "Could not post" in log and webhook.secret not in log


@pytest.mark.parametrize("key", ["webhook_variable", "mlflow_uri"])
def test_a_secret_is_refused_as_a_setting(key):
    with pytest.raises(InputError, match=key) as raised:
        load_config(None, [f"notify.{key}=http://me:hunter2@127.0.0.1:1/x"])
    assert "hunter2" not in str(raised.value)


def test_servers_that_hang_neither_fail_nor_hold_the_night(night, webhook):
    webhook.statuses += ["hang"] * 9
    result, log = night(120, f"--set=notify.mlflow_uri={webhook.address}", "--set=notify.timeout_s=0.5")
    assert result["promoted"] and "Could not post to the webhook" in log and "Could not log to MLflow" in log
