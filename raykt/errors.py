"""The failures that raykt explains to its user, each with its exit code."""


class RayktError(Exception):
    """A failure whose message says what went wrong and what to do. It is shown with no traceback."""

    exit_code = 1


class InputError(RayktError):
    """Bad input or config. The message names the file, the place and the cure."""

    exit_code = 2


class TooLittleDataError(InputError):
    """The term has too few attempts to train on, as on its first day."""


class StoreError(RayktError):
    """The store, or an input's storage, cannot be read or written."""


class DamagedError(RayktError):
    """A file that raykt wrote is missing, cut or altered. Unlike a StoreError, trying again will not help."""
