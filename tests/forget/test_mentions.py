import json

import pytest

from raykt.forget.mentions import without_mentions
from raykt.store import Location


@pytest.mark.parametrize("student", ["12", "model", "2024"])
def test_an_id_that_is_also_a_count_or_a_word_leaves_only_file_names(tmp_path, student):
    def manifest(name):
        path = f"/store/input/2024/attempts/class 3 {name}.csv"
        notes = [f"{path} has no rows.", "12 attempts of 2024 fit the model."]
        return {"model": "12", "term": "2024", "notes": notes, "inputs": [{"uri": path, "size": 12}]}

    file = Location.of(tmp_path / "manifest.json")
    file.write_json(manifest(student))
    erased = without_mentions(file, student, Location("/store/input/2024"))
    assert json.loads(erased) == manifest("[erased]")


def test_an_id_is_found_as_a_page_spells_it_and_not_inside_another(tmp_path):
    file = Location.of(tmp_path / "report.html")
    file.write(b"<p>o&#39;hara_7 and o&#39;hara_71</p>")
    assert without_mentions(file, "o'hara_7", Location("/input")) == b"<p>[erased] and o&#39;hara_71</p>"
