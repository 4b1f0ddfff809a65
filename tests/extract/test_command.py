"""`raykt extract` as a user runs it, with the real encoder on a private Ray of one CPU."""

import pyarrow.parquet as pq

from tests.support.cli import raykt, raykt_json


def test_extract_vet_and_forget(term):
    term.write(["How do I begin?", "it is 12", "can i get a hint", "4 times 3 is 12", "unsaid"])
    lines = (term.folder / "dialogues.jsonl").read_text().splitlines(keepends=True)
    (term.folder / "dialogues.jsonl").write_text("".join(lines[:4]))
    result = raykt_json("extract", *term.arguments, env={"RAY_OVERRIDE_RESOURCES": '{"CPU": 1}'})
    assert (result["engine"], result["scored"], result["reused"]) == ("encoder", 4, 0)
    features = pq.read_table(result["features"]).to_pydict()
    assert features["attempt_id"] == ["a0", "a1", "a2", "a3", "a4"]
    assert (features["help_seeking"][4], features["mastery"][4]) == (0, 0.5)

    arguments = "extract", *term.arguments, "--set", "extract.engine=encoder"
    (labels := term.folder / "labels.csv").write_text("attempt_id,asks\na0,1\na1,0\na2,1\na3,0\na4,1\n")
    vetted = raykt(*arguments, "--labels", labels, "--label-column", "help_seeking=asks")
    assert "0 scored, 4 reused" in vetted.stdout
    assert "help_seeking: AUC 1.000" in vetted.stdout
    assert "Ray" not in vetted.stderr

    assert "no student 'nobody'" in raykt(*arguments, "--forget", "nobody", expect=2).stderr
    assert raykt_json(*arguments, "--forget", "s00001") == {"erased": 1}
    again = term.extract(engine="encoder")
    assert (again.summary["scored"], again.summary["reused"]) == (1, 3)
    assert again.scores["mastery"].to_pylist() == features["mastery"][:4]
