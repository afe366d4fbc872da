"""What the user says of some voxels, and how a method helps to act on it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from fuzzyseg.core.arrays import Array, Mask
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.tissues import REGIONS, Tissue


@dataclass(frozen=True)
class Guide:
    """What a method knows of a scan's tissues, for correcting them."""

    odds: Array | None  # log odds of whole tumour, core and enhancing tumour, on a coarse grid
    split: Callable[[Mask], dict[str, Mask]]  # from any outline to the regions inside it


@dataclass(frozen=True)
class Hint:
    """A click (one point) or a scribble (many) that says what lies under it.

    Parameters
    ----------
    tumor : bool
    points : tuple of tuple of int
        Indices into the scan's arrays.
    tissue : {"enhancing", "core", "edema"}, optional
        Which tissue the tumour is; "core" is necrotic or non-enhancing. None leaves it open.

    Examples
    --------
    >>> import fuzzyseg
    >>> fuzzyseg.Hint(True, ((30, 41, 22),), tissue="enhancing").tissue
    'enhancing'
    """

    tumor: bool
    points: tuple[tuple[int, ...], ...]
    tissue: Literal["enhancing", "core", "edema"] | None = None

    def __post_init__(self) -> None:
        if self.tissue not in (None, "enhancing", "core", "edema"):
            raise InputError(f"A hint's tissue is enhancing, core or edema, not '{self.tissue}'.")
        if self.tissue and not self.tumor:
            raise InputError("A hint that says 'not tumour' cannot name a tissue.")

    def says(self, region: str) -> bool | None:
        """Whether its voxels lie in a region: WT, TC or ET. None if it leaves that open."""
        if region == "WT" or not self.tumor:
            return self.tumor
        return self.tissue and Tissue(self.tissue) in REGIONS[region].tissues

    def check_within(self, shape: tuple[int, ...]) -> None:
        for point in self.points:
            if len(point) != len(shape) or not all(
                0 <= at < side for at, side in zip(point, shape, strict=True)
            ):
                raise InputError(
                    f"The hint at {point} lies outside the image, whose shape is {shape}."
                )
