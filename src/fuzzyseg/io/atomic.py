"""Writing that leaves either the old file or the whole new one."""

import os
import uuid
from pathlib import Path

from fuzzyseg.core.errors import InputError

PARTIAL_PATTERN = ".fuzzyseg-*.partial"


def write_atomically(path: Path, content: bytes) -> None:
    partial = path.with_name(PARTIAL_PATTERN.replace("*", uuid.uuid4().hex))
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path} could not be written: {error.strerror or error}.") from None
