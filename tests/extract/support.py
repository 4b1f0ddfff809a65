"""A small term, and an engine whose faults a dialogue's words switch on."""

import json
import os
import time
from dataclasses import dataclass
from pathlib import Path

from raykt import ingest
from raykt.config import load_config
from raykt.config.extract import ExtractConfig
from raykt.extract import Judge, extract, load_rubric
from raykt.extract.case import PROBE, Case
from raykt.extract.engines import ENGINES
from raykt.extract.engines.base import Engine, Needs, Verdict

SMALL_LLM = "HuggingFaceTB/SmolLM2-135M-Instruct"
THINKING_TEMPLATE = (
    "{% for message in messages %}{{ message.role + ': ' + message.content + '\\n' }}{% endfor %}"
    "{{ 'assistant: <think>\\n' }}"
)
SECRET = "my-dog-Biscuit"


@dataclass
class TermFiles:
    """One attempt for each dialogue, by a student of its own."""

    folder: Path
    store: str

    def write(self, words, problem="What is 3 x 4?", correct=1):
        self.folder.mkdir(exist_ok=True)
        rows = [f"s{n:05},a{n},times tables,{correct},{problem}\n" for n in range(len(words))]
        (self.folder / "attempts.csv").write_text(
            "student_id,attempt_id,skill_id,correct,item_text\n" + "".join(rows)
        )
        self.write_dialogues([(f"a{n}", text) for n, text in enumerate(words)])
        return self

    def write_dialogues(self, dialogues):
        records = (
            {"attempt_id": attempt, "messages": [{"role": "student", "content": text}]}
            for attempt, text in dialogues
        )
        (self.folder / "dialogues.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))

    @property
    def flags(self):
        files = {"attempts": self.folder / "attempts.csv", "dialogues": self.folder / "dialogues.jsonl"}
        return {"term": "t", "store": self.store} | {name: str(path) for name, path in files.items()}

    @property
    def arguments(self):
        return [part for name, value in self.flags.items() for part in (f"--{name}", value)]

    def config(self, **settings):
        return load_config(flags=self.flags | {f"extract.{key}": value for key, value in settings.items()})

    def extract(self, judge=None, where="here", cache=True, **settings):
        config = self.config(**settings)
        inputs = ingest.find_inputs(config)
        attempts = ingest.read_attempts(inputs.attempts, config.ingest).table
        return extract(inputs.dialogues, attempts, config, judge=judge, where=where, cache=cache)


def counts(extraction):
    return tuple(extraction.summary[name] for name in ("scored", "reused", "failed"))


def numbered(count, start=0):
    return [f"{SECRET} {n}" for n in range(start, start + count)]


def expected(words):
    """What `Faulty` gives as the mastery of each of `TermFiles`' dialogues."""
    return [_score(Case("times tables", "What is 3 x 4?", (("student", text),))) for text in words]


def _score(case):
    return int.from_bytes(case.key[:2]) / 2**16


def make_judge(kind=Judge, **changes):
    fields = {"engine": "faulty", "model": "none", "revision": "", "mode": "labels", "version": 1}
    fields |= {"rubric": load_rubric(ExtractConfig()), "max_dialogue_bytes": 12_000, "engine_args": {}}
    return kind(**fields | changes)


class FaultyJudge(Judge):
    """Its revision is the folder where the engine keeps its notes. Unpickling it registers the engine."""

    def notes(self, name):
        path = Path(self.revision) / name
        return path.read_text().splitlines() if path.exists() else []

    def note(self, name, line):
        with (Path(self.revision) / name).open("a") as file:
            file.write(f"{line}\n")


class Faulty(Engine):
    version = 1

    @staticmethod
    def needs(settings):
        return Needs(
            cpus=1,
            gpus=settings.gpus_per_actor or 0,
            batch_dialogues=8,
            dialogues_per_start=50,
            few_dialogues=9,
        )

    def __init__(self, judge, settings):
        super().__init__(judge, settings)
        self.broken = False
        judge.note("loads", os.getpid())
        if judge.model == "unloadable":
            raise OSError("no such weights")
        if judge.model == "too big":
            os._exit(1)

    def score(self, cases):
        if self.broken:
            raise RuntimeError("broken")
        return [Verdict([0.5] * 6) if case is PROBE else self._verdict(case) for case in cases]

    def _verdict(self, case):
        words = case.turns[-1][1]
        first_time = words.endswith("once") and words not in self.judge.notes("seen")
        self.judge.note("seen", words[-40:])
        self.judge.note("workers", f"{os.getpid()} {os.environ.get('CUDA_VISIBLE_DEVICES')}")
        if words.startswith("raise") and (first_time or not words.endswith("once")):
            raise ValueError(words)
        if words == "die" or (words == "die once" and first_time):
            os._exit(1)
        if words == "break once" and first_time:
            self.broken = True
            raise RuntimeError("broken")
        if words.startswith("slow"):
            time.sleep(0.05)
        return Verdict([float("nan") if words == "nan" else _score(case)] * 6)


ENGINES["faulty"] = Faulty
