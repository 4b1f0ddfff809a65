"""The configuration page lists every setting. Run this module to write its table again."""

import json

from raykt.config.keys import fields
from tests.support.environment import ROOT

PAGE, HEADING = ROOT / "docs/configuration.md", "## Settings\n"


def page():
    rows = ["| key | default | |", "|---|---|---|"]
    for key, field in fields():
        default = field.get_default(call_default_factory=True)
        shown = "unset" if default is None else "`" + json.dumps(default).replace('"', "") + "`"
        rows.append(f"| `{key}` | {shown} | {field.description} |")
    return PAGE.read_text().partition(HEADING)[0] + HEADING + "\n" + "\n".join(rows) + "\n"


def test_the_page_is_up_to_date():
    assert all(field.description for _, field in fields())
    assert PAGE.read_text() == page()


if __name__ == "__main__":
    PAGE.write_text(page())
