"""`raykt extract`."""


def extract() -> None:
    raise NotImplementedError
