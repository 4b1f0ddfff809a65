import pytest

from raykt.config import load_config
from raykt.errors import InputError
from raykt.store import Term


def test_flags_beat_the_environment_which_beats_the_file(tmp_path, monkeypatch):
    file = tmp_path / "job.yaml"
    file.write_text("seed: 1\nstore: from-file\ntrain:\n  trials: 4\n  workers: 2\n  model: {epochs: 9}\n")
    monkeypatch.setenv("RAYKT_STORE", "from-env")
    monkeypatch.setenv("RAYKT_TRAIN__TRIALS", "5")
    monkeypatch.setenv("RAYKT_TRAIN__WORKERS", "3")
    monkeypatch.setenv("RAYKT_HEAD_SVC_PORT", "tcp://127.0.0.1:8265")
    config = load_config(str(file), ["train.workers=6", "term=007"], {"seed": 7, "store": None})
    assert (config.seed, config.store, config.term) == (7, "from-env", "007")
    train = config.train
    assert (train.trials, train.workers, train.model.epochs, train.model.width) == (5, 6, 9, 32)


def test_a_mapping_replaces_an_earlier_one_and_an_entry_adds_to_it(tmp_path, monkeypatch):
    file = tmp_path / "job.yaml"
    file.write_text("ingest:\n  columns: {item_id: Item}\n  roles: {coach: tutor}\nextract:\n")
    monkeypatch.setenv("RAYKT_INGEST__COLUMNS", "{student_id: Learner}")
    monkeypatch.setenv("RAYKT_EXTRACT__ENGINE_ARGS__MAX_MODEL_LEN", "4096")
    config = load_config(str(file), ["ingest.columns.split=null", "ingest.roles.Pupil=student"])

    assert config.ingest.columns == {"student_id": "Learner", "split": None}
    assert config.ingest.roles == {"coach": "tutor", "Pupil": "student"}
    assert config.extract.engine_args == {"max_model_len": 4096}


def test_a_file_may_be_in_a_store_and_have_dotted_keys(store, monkeypatch):
    (store / "job.yaml").write(b"train.trials: 3\ntrain: {model.epochs: 2}\nkeep_runs: 5\n")
    monkeypatch.setenv("RAYKT_TERM", "007")
    monkeypatch.setenv("RAYKT_TRAIN__TRIALS", "")
    config = load_config(str(store / "job.yaml"), ["keep_runs=null"])

    assert (config.train.trials, config.train.model.epochs) == (3, 2)
    assert (config.term, config.keep_runs) == ("007", None)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("RAYKT_TRAIN__TRIALS", "`train.trials`: Input should be greater"),
        ("RAYKT_TRAIN__TRAILS", "unknown key `train.trails`. Did you mean `train.trials`"),
        ("RAYKT_TRIAN__TRIALS", "unknown key `trian.trials`. Did you mean `train.trials`"),
    ],
)
def test_a_bad_variable_is_named(monkeypatch, name, message):
    monkeypatch.setenv(name, "0")
    with pytest.raises(InputError, match=rf"\${name}: {message}"):
        load_config()


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("train.trails=2", "unknown key `train.trails`. Did you mean `train.trials`"),
        ("epochs=2", "Did you mean `train.model.epochs`"),
        ("train.trials=0", "--set: `train.trials`: Input should be greater"),
        ("train.backbones=[lstm]", "'dkt' or 'sakt'"),
        ("train=3", "is a section"),
        ("seed", "key=value"),
    ],
)
def test_a_bad_setting_is_explained(setting, message):
    with pytest.raises(InputError, match=message):
        load_config(None, [setting])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extract:\n  engin: vllm\n", "job.yaml: .*`extract.engine`"),
        ("seed: [1\n", "line 2"),
        ("- 1", "mapping"),
    ],
)
def test_a_bad_file_is_named(tmp_path, text, message):
    (tmp_path / "job.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_config(str(tmp_path / "job.yaml"))


@pytest.mark.parametrize(
    "name", ["..", "../other", "a/b", "/etc", "a\\b", "", ".hidden", "a\n", "a*", "x" * 81]
)
def test_a_terms_name_cannot_lead_outside_the_store(tmp_path, name):
    with pytest.raises(InputError, match="cannot name a term"):
        Term.of(str(tmp_path), name)
