"""The error that users are meant to read."""

from pathlib import PurePath


class InputError(ValueError):
    """Input that cannot be used. The message is one plain sentence that names the cause."""


class ConventionInDoubt(InputError):
    """Labels whose meaning the user must state."""


def explain(error: BaseException) -> str:
    """Put any error into one sentence."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "There is not enough free memory for this scan."
    if isinstance(error, OSError) and error.strerror and error.filename:
        return f"{PurePath(str(error.filename)).name}: {error.strerror}."
    first_line = str(error).partition("\n")[0].rstrip(".")
    return f"Something unexpected went wrong ({type(error).__name__}: {first_line})."
