import pytest

from tests.extract.support import FaultyJudge, TermFiles, make_judge


@pytest.fixture
def term(tmp_path):
    return TermFiles(tmp_path / "input", str(tmp_path / "store"))


@pytest.fixture
def judge(tmp_path):
    return make_judge(FaultyJudge, revision=str(tmp_path))
