"""`raykt doctor`."""

from typer import Exit

from raykt.cli import options


def doctor(
    term: options.Term = None,
    store: options.Store = None,
    attempts: options.Attempts = None,
    dialogues: options.Dialogues = None,
    config: options.ConfigFile = None,
    sets: options.Sets = None,
    as_json: options.Json = False,
) -> None:
    """Check the store, the inputs and the cluster, and have the engine score a sample dialogue."""
    from raykt.config import load_config
    from raykt.doctor import examine

    flags = {"term": term, "store": store, "attempts": attempts, "dialogues": dialogues}
    with options.answering(as_json) as answer:
        findings = list(examine(load_config(config, sets or (), flags)))
        healthy = all(finding.ok for finding in findings)
        lines = options.columns(
            [["ok" if each.ok else "FAILED", each.check, each.detail] for each in findings]
        )
        answer({"ok": healthy, "checks": [vars(finding) for finding in findings]}, "\n".join(lines))
    if not healthy:
        raise Exit(1)
