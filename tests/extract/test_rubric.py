import pytest

from raykt.config.extract import ExtractConfig
from raykt.errors import InputError
from raykt.extract import Judge, load_rubric, rubric_digest
from tests.extract.support import make_judge

ITEM = "\n  question: Is it so?\n  yes: {student: [yes, 12]}\n  no: {student: [no]}\n"


def rubric_file(tmp_path, text, encoding="utf-8"):
    (tmp_path / "rubric.yaml").write_text(text, encoding)
    return ExtractConfig(rubric=str(tmp_path / "rubric.yaml"))


def test_the_default_rubric_has_the_published_items():
    names = "knowledge_coverage help_seeking confusion correctness_evidence engagement mastery"
    assert load_rubric(ExtractConfig()).names == names.split()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_examples_stay_text_and_mastery_comes_last(tmp_path, encoding):
    rubric = load_rubric(rubric_file(tmp_path, f"mastery:{ITEM}polite:{ITEM}", encoding))
    assert rubric.names == ["polite", "mastery"]
    assert rubric.items[0].yes == {"student": ("yes", "12")}


def test_the_digest_follows_meaning(tmp_path):
    plain = rubric_digest(rubric_file(tmp_path, f"mastery:{ITEM}"))
    assert rubric_digest(rubric_file(tmp_path, f"# a comment\nmastery:{ITEM}\n")) == plain
    assert rubric_digest(rubric_file(tmp_path, f"mastery:{ITEM}".replace("12", "13"))) != plain


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "`mastery` among them"),
        (f"polite:{ITEM}", "`mastery` among them"),
        ("mastery: [a\nb: c", "line 2: not valid YAML"),
        ("mastery: hello", "`mastery.question`"),
        (f"mastery:{ITEM}row:{ITEM}", "`row`: a name is"),
        (f"mastery:{ITEM}".replace("no: {student", "no: {tutor"), "both `yes` and `no`"),
        (f"mastery:{ITEM}".replace("[no]", "[]"), "`mastery.no.student`"),
        (f"mastery:{ITEM}  over_turn: any", "`mastery.over_turn`"),
        pytest.param("#" * 1_000_001, "at most 1,000,000 bytes", id="huge"),
    ],
)
def test_a_bad_rubric_names_the_file_and_the_place(tmp_path, text, message):
    with pytest.raises(InputError, match=f"rubric.yaml.*{message}"):
        load_rubric(rubric_file(tmp_path, text))


def test_a_judge_survives_json_and_every_field_moves_its_key(tmp_path):
    judge = make_judge()
    assert Judge.model_validate_json(judge.model_dump_json()).key == judge.key
    changes = dict.fromkeys(("engine", "model", "revision"), "other")
    changes |= {"mode": "merged", "max_dialogue_bytes": 500, "engine_args": {"dtype": "half"}, "version": 2}
    changes["rubric"] = load_rubric(rubric_file(tmp_path, f"mastery:{ITEM}"))
    assert changes.keys() == Judge.model_fields.keys()
    assert judge.key not in {make_judge(**{name: value}).key for name, value in changes.items()}
