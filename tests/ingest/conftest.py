import pytest

from tests.ingest.reading import read, write


@pytest.fixture
def attempts_of(tmp_path):
    """Reads one file of this content."""
    return lambda content, name="attempts.csv", **options: read(write(tmp_path, name, content), **options)
