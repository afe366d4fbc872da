"""What the user says of some voxels, and how a method helps to act on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.tissues import REGIONS, Tissue


@dataclass(frozen=True)
class Guide:
    """What a method knows of a scan's tissues, for correcting them."""

    split: Callable[[Mask], dict[str, Mask]]  # from any outline to the regions inside it
    odds: Sequence[Array] = ()  # a network's log odds of each region, on a coarse grid


@dataclass(frozen=True)
class Hint:
    """A click (one point) or a scribble (many) that says what lies under it.

    Parameters
    ----------
    tumor : bool
    points : tuple of tuple of int
        Indices into the scan's arrays.
    tissue : {"enhancing", "core", "edema", "cavity"}, optional
        "core" is necrotic or non-enhancing, and None leaves the tissue open. A resection cavity
        is marked with `tumor` True too, but never counts as tumour.

    Examples
    --------
    >>> import fuzzyseg
    >>> fuzzyseg.Hint(True, ((30, 41, 22),), tissue="enhancing").tissue
    'enhancing'
    """

    tumor: bool
    points: tuple[tuple[int, ...], ...]
    tissue: Literal["enhancing", "core", "edema", "cavity"] | None = None

    def __post_init__(self) -> None:
        if self.tissue not in (None, "enhancing", "core", "edema", "cavity"):
            raise InputError(
                f"A hint's tissue is enhancing, core, edema or cavity, not '{self.tissue}'."
            )
        if self.tissue and not self.tumor:
            raise InputError("A hint that says 'not tumour' cannot name a tissue.")

    def says(self, region: str) -> bool | None:
        """Whether its voxels lie in a region: WT, TC or ET. None if it leaves that open."""
        if self.tissue:
            return Tissue(self.tissue) in REGIONS[region].tissues
        return self.tumor if region == "WT" or not self.tumor else None

    def check_within(self, shape: tuple[int, ...]) -> None:
        for point in self.points:
            if len(point) != len(shape) or not all(
                0 <= at < side for at, side in zip(point, shape, strict=True)
            ):
                raise InputError(
                    f"The hint at {point} lies outside the image, whose shape is {shape}."
                )
