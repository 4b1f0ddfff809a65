import logging
import os

import numpy as np
import pytest
import torch
from transformers import AutoModel
from transformers.utils import logging as transformers_logging

from benchmarks.judge import LABELS, read_set
from raykt import console
from raykt.config import Config
from raykt.errors import InputError, RayktError
from raykt.extract import agreement, attempt_features, extract, read_labels, revision
from raykt.extract.case import Case
from raykt.extract.choose import choose_judge, verify
from raykt.extract.scorer import load_engine
from raykt.store import Location
from tests.extract.support import counts


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    config = Config(store=str(tmp_path_factory.mktemp("store")), extract={"engine": "encoder"})
    return load_engine(choose_judge(config, on_ray=False, remember=False), config.extract)


def chat(*words):
    return Case("", "", tuple(zip(["student", "tutor"] * len(words), words, strict=False)))


@pytest.mark.parametrize(
    ("item", "more", "less"),
    [
        ("help_seeking", chat("ok. how can i find the radius? thx"), chat("the radius is 4")),
        ("confusion", chat("i dont understand any of this"), chat("ah that is simple, i see it")),
        ("engagement", chat("ill try drawing a number line first"), chat("dont care, so dull")),
        ("knowledge_coverage", chat("i flipped the second fraction and multiplied"), chat("it was a guess")),
        (
            "correctness_evidence",
            chat("56", "Correct, good work."),
            chat("56", "Not right, have another go."),
        ),
        ("mastery", chat("56", "Yes, well done."), chat("54", "No.", "55", "No, the answer is 56.")),
    ],
)
def test_ordinary_chat_is_ranked_as_a_reader_would(engine, item, more, less):
    high, low = (each.scores[engine.judge.items.index(item)] for each in engine.score([more, less]))
    assert high > low + 0.1


def test_a_score_does_not_depend_on_its_batch(engine):
    cases = [chat(f"I got {n} " + "and more " * (n % 7), f"Why {n}?") for n in range(40)]
    together = np.float32([verdict.scores for verdict in engine.score(cases)])
    for case, scores in list(zip(cases, together, strict=True))[::5]:
        engine.memo.clear()
        np.testing.assert_array_equal(np.float32(engine.score([case])[0].scores), scores)


def test_embeddings_match_a_plain_forward_pass(engine):
    texts = ["hi", "Why do we flip the second fraction?"]
    model = AutoModel.from_pretrained(engine.judge.model, revision=engine.judge.revision)
    for text, vector in zip(texts, engine.embed(texts), strict=True):
        with torch.no_grad():
            plain = model(**engine.embed.tokenizer(text, return_tensors="pt")).last_hidden_state[0].mean(0)
        np.testing.assert_allclose(vector, plain / plain.norm(), atol=1e-5)


def test_scoring_leaves_the_hosts_logging_and_environment_alone(engine, term, capfd, caplog):
    def state():
        bars = transformers_logging.is_progress_bar_enabled(), transformers_logging.set_tqdm_hook(None)
        return dict(os.environ), transformers_logging.get_verbosity(), logging.root.handlers[:], bars

    with caplog.at_level(logging.INFO, "transformers"), console.quiet():
        before = state()
        assert counts(term.write(["hello"]).extract(engine.judge, cache=False)) == (1, 0, 0)
        assert state() == before
    assert capfd.readouterr() == ("", "")


def test_a_dialogue_with_no_words_scores_as_a_missing_one(engine):
    assert engine.score([chat(" ")])[0].scores == [0, 0, 0, 0, 0, 0.5]


@pytest.mark.parametrize(("name", "target"), [("cima", 0.90), ("mathdial", 0.76)])
def test_agreement_with_peoples_labels(public_data, tmp_path, name, target):
    item, column = LABELS[name]
    config, files, attempts, _ = read_set(public_data / name, str(tmp_path), ["extract.engine=encoder"])
    features = attempt_features(attempts, extract(files, attempts, config, where="here").scores)
    labels = read_labels(Location.of(public_data / name / "labels.csv"), attempts, [item], {item: column})
    assert agreement(attempts, features, labels, seed=0)[item]["auc"] >= target


def test_a_cached_run_needs_no_hub(term, monkeypatch):
    first = term.write(["hello"]).extract(engine="encoder")
    assert len(first.judge.revision) == 40
    monkeypatch.setattr(revision, "hub_commit", None)
    monkeypatch.setattr("raykt.extract.stage.score_here", None)
    assert counts(term.extract(engine="encoder")) == (0, 1, 0)


def test_without_the_hub_a_downloaded_model_still_resolves(engine, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    assert revision.hub_commit(engine.judge.model, None) == engine.judge.revision
    with pytest.raises(RayktError, match="cannot be reached"):
        revision.hub_commit("raykt/never-downloaded", None)


def test_a_folder_is_pinned_by_its_content(term, tmp_path):
    (folder := tmp_path / "model").mkdir()
    (folder / "model.safetensors").write_bytes(b"one")
    judge = choose_judge(term.config(engine="encoder", model=str(folder)), on_ray=False, remember=False)
    verify(judge, Location.of(term.store))
    (folder / "model.safetensors").write_bytes(b"two")
    with pytest.raises(InputError, match="has since changed"):
        verify(judge, Location.of(term.store))


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"mode": "published"}, "no mode `published`"), ({"model": "/no/such/folder"}, "neither a folder")],
)
def test_a_bad_choice_is_bad_input(term, settings, message):
    with pytest.raises(InputError, match=message):
        term.write(["hello"]).extract(engine="encoder", **settings)
