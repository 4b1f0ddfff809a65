"""Every command that the docs and the deployment files give is one that the real command line takes."""

import re
import shlex

import pytest
import typer

from raykt.cli import app
from raykt.config import load_config
from raykt.config.keys import fields
from raykt.config.train import PUBLISHED_FAMILIES
from raykt.errors import InputError
from tests.support.environment import ROOT

PATTERNS = "README.md", "docs/*.md", "cluster/**/*.yaml", "cluster/Dockerfile", "jobs/*.yaml"
FILES = sorted(file for pattern in PATTERNS for file in ROOT.glob(pattern))
JOBS = sorted((ROOT / "jobs").glob("*.yaml"))
CLI = typer.main.get_command(app)
# At the start of a line of code, or after what launches it.
COMMAND = re.compile(
    r"(?:^ *(?:\$ )?(?:\w+=\S+ )*|-- (?:timeout \w+ )?|entrypoint: |bin/|&& |\brun |-m )(raykt [a-z-].*)",
    re.MULTILINE,
)


def commands(text, markdown):
    """Each command's words, and whether it is whole. Within a sentence, it may name an option and stop."""
    blocks = (
        re.findall(r"^ *```(\w*)\n(.*?)^ *```", text, re.MULTILINE | re.DOTALL) if markdown else [("", text)]
    )
    code = [body for language, body in blocks if language in ("", "sh", "bash", "shell", "console", "yaml")]
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
    code += re.findall(r"^    +(.*)", prose, re.MULTILINE) if markdown else []
    spans = [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose)]
    for parts, whole in (code, True), (spans, False):
        for line in COMMAND.findall(re.sub(r" *\\\n *", " ", "\n".join(parts))):
            yield shlex.split(re.split(r" (?:\||&&|>|#) ?|  +(?![- ])", line)[0])[1:], whole


def check(words, whole):
    verb, *args = words
    if verb == "--help":
        return
    command = CLI.commands[verb]
    options = {name for param in command.params for name in param.opts + param.secondary_opts} | {"--help"}
    assert {arg.partition("=")[0] for arg in args if arg.startswith("--")} <= options
    if whole and "--help" not in args:
        given = command.make_context(verb, list(args)).params
        file = given.get("config") or given.get("config_file") or ""
        flags = {"train.backbones": given.get("backbone"), "train.variants": given.get("variant")}
        flags = {key: list(value) for key, value in flags.items() if value}
        load_config(str(ROOT / file) if file.startswith("jobs/") else None, given.get("sets") or (), flags)


@pytest.mark.parametrize("file", FILES, ids=lambda file: str(file.relative_to(ROOT)))
def test_documented_commands_parse(file):
    text = file.read_text()
    for words, whole in commands(text, file.suffix == ".md"):
        try:
            check(words, whole)
        except Exception as error:
            pytest.fail(f"raykt {shlex.join(words)}: {error!r}")

    known = [name for name, _ in fields()]
    variables = re.findall(r"\bRAYKT_([A-Z_]+__[A-Z_]+)=", text)
    for key in re.findall(r"--set[ =]['\"]?([a-z_.]+)=", text) + [
        v.lower().replace("__", ".") for v in variables
    ]:
        assert key == "key" or any(f"{key}.".startswith(f"{name}.") for name in known), key
    assert all((ROOT / job).is_file() for job in re.findall(r"\bjobs/\w+\.yaml", text))


@pytest.mark.parametrize(
    "name",
    ["docs/cluster.md", *(f"cluster/kuberay/{each}.yaml" for each in ("nightly/cronjob", "job/rayjob"))],
)
def test_the_commands_are_found(name):
    found = commands((ROOT / name).read_text(), name.endswith(".md"))
    assert any(words[:3] == ["pipeline", "--term", "2024F"] and whole for words, whole in found)


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("raykt pipelines", KeyError),
        ("ray job submit -- raykt pipeline \\\n    --trem 2024F", AssertionError),
        ("raykt pipeline --trials many", typer.BadParameter),
        ("raykt pipeline --backbone gru", InputError),
        (".venv/bin/raykt pipeline --set train.worker=2", InputError),
        ("raykt extract --config jobs/weekly.yaml", InputError),
    ],
)
def test_a_wrong_command_is_caught(line, error):
    (found,) = commands(f"```sh\n{line}\n```", markdown=True)
    with pytest.raises(error):
        check(*found)


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.stem)
def test_job_config_loads_and_leaves_the_place_to_the_cluster(job):
    config = load_config(str(job))
    assert config.extract.engine == "vllm"
    assert not config.model_fields_set & {"term", "store"}


def test_the_paper_job_is_the_published_recipe():
    config = load_config(str(ROOT / "jobs/paper.yaml"))
    assert (config.extract.mode, config.train.model.families) == ("published", PUBLISHED_FAMILIES)
