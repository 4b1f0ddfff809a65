"""Finding a run's input files."""

from raykt.store.location import File, Location


def input_files(location: Location) -> list[File]:
    """The data files at a file, folder or prefix. Markers such as `_SUCCESS` are passed over."""
    return [file for file in location.files() if "/_" not in file.uri.removeprefix(location.uri)]
