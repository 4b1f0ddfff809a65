"""`raykt validate`."""


def validate() -> None:
    raise NotImplementedError
