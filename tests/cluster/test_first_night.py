"""A first night on real students' answers: `ray job submit`, real vLLM and a real S3 server.

Without the public data sets, it runs on a simulated term.
"""

import gzip
import json
from contextlib import ExitStack

import pandas as pd
import pytest

from raykt.store import Location
from tests.cluster.machines import Machine, short_folder
from tests.cluster.started import Cluster, assert_plain, simulated, turns
from tests.extract.support import SMALL_LLM
from tests.support.environment import PUBLIC_DATA
from tests.support.terms import MODELS

pytestmark = pytest.mark.vllm

SCIENTSBANK = PUBLIC_DATA / "scientsbank"
STUDENTS, ATTEMPTS_EACH, DIALOGUES = 40, 6, 30


def write_term(store):
    """Returns its number of dialogues."""
    if not SCIENTSBANK.is_dir():
        return simulated(store, students=30, attempts=120, dialogues_per_attempt=0.1, turns=2)["dialogues"]
    attempts = pd.read_csv(SCIENTSBANK / "attempts.csv.gz").sort_values("order", kind="stable")
    students = attempts["student_id"].unique()[:STUDENTS]
    attempts = attempts[attempts["student_id"].isin(students)].groupby("student_id").head(ATTEMPTS_EACH)
    with_dialogue = set(attempts["attempt_id"].sample(DIALOGUES, random_state=0))
    with gzip.open(SCIENTSBANK / "dialogues.jsonl.gz") as lines:
        dialogues = [line for line in lines if json.loads(line)["attempt_id"] in with_dialogue]
    term = Location.of(store) / "input" / "2024F"
    (term / "attempts" / "attempts.csv").write(attempts.to_csv(index=False).encode())
    (term / "dialogues" / "dialogues.jsonl").write(b"".join(dialogues))
    return len(dialogues)


@pytest.fixture
def cluster(s3):
    env = {
        "RAYKT_STORE": s3.new_prefix(),
        "RAYKT_EXTRACT__ENGINE": "vllm",
        "RAYKT_EXTRACT__MODEL": SMALL_LLM,
        "RAYKT_EXTRACT__ENGINE_ARGS": json.dumps({"dtype": "float32"}),
        "RAYKT_TRAIN__SPLIT__CROSS_VALIDATE_BELOW_ATTEMPTS": "0",
    }
    with ExitStack() as stack:
        yield stack.enter_context(Cluster(Machine(short_folder(stack) / "m"), env, "--num-cpus=1"))


def test_the_job_publishes_all_six_models(cluster):
    store = cluster.env["RAYKT_STORE"]
    dialogues = write_term(store)
    job = cluster.submit("raykt pipeline --term 2024F").finish()

    counts = (job.run / "manifest.json").read_json()["dialogues"]
    assert (counts["engine"], counts["scored"], counts["failed"]) == ("vllm", dialogues, 0)
    assert dialogues > 0
    predictions = (job.run / "predictions.parquet").read_table().to_pandas()
    assert set(predictions["model"]) == set(MODELS)
    assert predictions["p"].between(0, 1, inclusive="neither").all()
    weights = {file.name for file in (job.run / "models").files()}
    assert weights >= {f"{model.replace('/', '-')}.safetensors" for model in MODELS}
    assert_plain(job.log)
    assert not cluster.files_holding(cluster.secrets + turns(store))
