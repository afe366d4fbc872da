"""What the tumour finders take and give."""

from dataclasses import dataclass

from fuzzyseg.core.arrays import Array, Mask


@dataclass(frozen=True)
class Finding:
    """Nested tumour regions. A region that the sequences cannot show is None, not empty.

    `notes` say what was or was not done; `flags` say why the result deserves a look.
    """

    whole: Mask
    core: Mask | None
    enhancing: Mask | None
    membership: Array
    notes: tuple[str, ...] = ()
    flags: tuple[str, ...] = ()


@dataclass(frozen=True)
class Hint:
    """A click (one point) or a scribble (many) that says "tumour" or "not tumour"."""

    tumor: bool
    points: tuple[tuple[int, ...], ...]
