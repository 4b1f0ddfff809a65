"""The `encoder` engine: linear heads, fitted on the rubric's examples, that score sentence by sentence."""

import re
from collections.abc import Callable
from itertools import pairwise

import numpy as np

from raykt.config.extract import ExtractConfig
from raykt.extract.case import Case
from raykt.extract.engines.base import Engine, Needs, Verdict
from raykt.extract.judge import Judge
from raykt.extract.rubric import MASTERY, Item, Speaker
from raykt.schema import Floats

# An embedding says what a sentence is about. Whether it asks, tells or agrees lies in its small words.
WORD_WEIGHT = 0.35
RIDGE = 0.5
EXAMPLE_LOGIT = 3
LONG_TURN_CHARS = 200
MEMO_SENTENCES = 200_000


def _outcome(logits: Floats) -> float:
    """How the turns end, less the setbacks on the way. Each turn counts half as much as the next."""
    ending = np.average(logits, weights=0.5 ** np.arange(len(logits))[::-1])
    setbacks = _sigmoid(-logits).sum()
    return ending - 2 * np.log((1 + setbacks) / 2)


OVER_TURNS: dict[str, Callable[[Floats], float]] = {"any": np.max, "mean": np.mean, "outcome": _outcome}


class Encoder(Engine):
    default_model = "sentence-transformers/all-MiniLM-L6-v2"
    version = 1

    @staticmethod
    def needs(settings: ExtractConfig) -> Needs:
        gpus = settings.gpus_per_actor or 0
        return Needs(1, gpus, batch_dialogues=64, dialogues_per_start=150, few_dialogues=0 if gpus else 5000)

    def __init__(self, judge: Judge, settings: ExtractConfig) -> None:
        from raykt.extract.engines.embed import Embedder

        super().__init__(judge, settings)
        self.embed = Embedder(judge.model, judge.revision, bool(settings.gpus_per_actor), self.count)
        self.memo: dict[str, Floats] = {}  # a sentence's logit under each head: short turns repeat
        sides = {
            (item.name, speaker): (item.yes[speaker], item.no[speaker])
            for item in judge.rubric.items
            for speaker in sorted(item.yes)
        }
        self.heads = {name: column for column, name in enumerate(sides)}
        terms = sorted({term for yes, no in sides.values() for text in yes + no for term in _terms(text)})
        self.terms = {term: row for row, term in enumerate(terms)}
        examples = sorted({text for yes, no in sides.values() for text in yes + no})
        vectors = dict(zip(examples, self.embed(examples), strict=True))
        heads = np.column_stack([self._fit(yes, no, vectors) for yes, no in sides.values()])
        self.bias, self.term_weights, self.weights = np.split(heads, [1, 1 + len(terms)])

    def _fit(self, yes: tuple[str, ...], no: tuple[str, ...], vectors: dict[str, Floats]) -> Floats:
        """Ridge regression: the bias, each term's weight, and each embedding dimension's."""
        texts = [*yes, *no]
        words = np.zeros((len(texts), len(self.terms)))
        for row, text in enumerate(texts):
            words[row, self._known(text)] = WORD_WEIGHT
        x = np.hstack([words, [vectors[text] for text in texts]])
        y = np.repeat([EXAMPLE_LOGIT, -EXAMPLE_LOGIT], [len(yes), len(no)])
        centre = (x[: len(yes)].mean(0) + x[len(yes) :].mean(0)) / 2
        x -= centre
        weights = x.T @ np.linalg.solve(x @ x.T + RIDGE * np.eye(len(x)), y)
        return np.append(-centre @ weights, weights)

    def _known(self, text: str) -> list[int]:
        return sorted(self.terms[term] for term in _terms(text) if term in self.terms)

    def score(self, cases: list[Case]) -> list[Verdict]:
        dialogues = [[(who, _sentences(text)) for who, text in case.turns if text.strip()] for case in cases]
        if len(self.memo) > MEMO_SENTENCES:
            self.memo.clear()
        wanted = {sentence for turns in dialogues for _, sentences in turns for sentence in sentences}
        if new := [sentence for sentence in wanted if sentence not in self.memo]:
            words = np.array([self.term_weights[self._known(sentence)].sum(0) for sentence in new])
            logits = self.embed(new) @ self.weights + WORD_WEIGHT * words + self.bias
            self.memo.update(zip(new, logits, strict=True))
        return [Verdict([self._item(item, turns) for item in self.judge.rubric.items]) for turns in dialogues]

    def _item(self, item: Item, turns: list[tuple[Speaker, list[str]]]) -> float:
        by_speaker = []
        for speaker in sorted(item.yes):
            head = self.heads[item.name, speaker]
            spoken = [[self.memo[each][head] for each in said] for who, said in turns if who == speaker]
            logits = [max(turn) if item.over_turns == "any" else sum(turn) / len(turn) for turn in spoken]
            if logits:
                by_speaker.append(OVER_TURNS[item.over_turns](np.array(logits)))
        if not by_speaker:
            return 0.5 if item.name == MASTERY else 0.0
        join = np.max if item.over_turns == "any" else np.mean
        return float(_sigmoid(np.array(join(by_speaker))))


def _sentences(turn: str) -> list[str]:
    """Of a long turn, the first and the last: they react and conclude, and the rest is working."""
    sentences = [each.strip() for each in re.split(r"(?<=[.?!])\s|\n", turn) if each.strip()]
    return [sentences[0], sentences[-1]] if len(turn) > LONG_TURN_CHARS and sentences[2:] else sentences


def _terms(text: str) -> set[str]:
    """Words and pairs of words, with all numbers alike."""
    plain = re.sub(r"\d+([.,]\d+)*", "0", re.sub("['’]", "", text.lower()))
    words = re.findall(r"\w+|[?!=]", plain)
    return {*words, *map(" ".join, pairwise(["^", *words]))}


def _sigmoid(logit: Floats) -> Floats:
    return (1 + np.tanh(logit / 2)) / 2  # scipy's would add a quarter to a run that has nothing to do


ENGINE = Encoder
