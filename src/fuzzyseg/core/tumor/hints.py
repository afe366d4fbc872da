"""What the user says of some voxels, and how a method helps to act on it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np

from fuzzyseg.core.arrays import Array, Box, Mask
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.tissues import REGIONS, Tissue
from fuzzyseg.core.tumor.lasso import Lasso

Splitter = tuple[Box, Callable[[Mask], dict[str, Mask]]]
"""A box of the scan, and a way from any outline in that box to the regions inside the outline."""


@dataclass(frozen=True)
class Hint:
    """A click (one point), a scribble (many) or a lasso that says what lies there.

    Parameters
    ----------
    tumor : bool
    points : tuple of tuple of int
        Indices into the scan's arrays.
    tissue : {"enhancing", "core", "edema", "cavity"}, optional
        "core" is necrotic or non-enhancing, and None leaves the tissue open. A resection cavity
        is marked with `tumor` True too, but never counts as tumour.
    lasso : bool
        The points are a loose loop round the region on one slice, or two corners of a box.
    learned : bool, optional
        Whether the network acts on it, or else rules. By default it does on results of `auto`.

    Examples
    --------
    >>> import fuzzyseg
    >>> fuzzyseg.Hint(True, ((30, 41, 22),), tissue="enhancing").tissue
    'enhancing'
    """

    tumor: bool
    points: tuple[tuple[int, ...], ...]
    tissue: Literal["enhancing", "core", "edema", "cavity"] | None = None
    lasso: bool = False
    learned: bool | None = None

    def __post_init__(self) -> None:
        if self.tissue not in (None, "enhancing", "core", "edema", "cavity"):
            raise InputError(
                f"A hint's tissue is enhancing, core, edema or cavity, not '{self.tissue}'."
            )
        if self.tissue and not self.tumor:
            raise InputError("A hint that says 'not tumour' cannot name a tissue.")
        if self.lasso and len(self.points) < 2:
            raise InputError("A lasso needs three points or more, and a box two.")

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


@dataclass(frozen=True)
class Prompt:
    """A hint as a network takes it. Voxels are given as (n, axes)."""

    voxels: Array
    rim: Array  # just outside a lasso
    says: dict[str, int]  # for each region: 1 inside, -1 outside, 0 left open

    @classmethod
    def of(cls, hint: Hint, lasso: Lasso | None, regions: Sequence[str], renames: bool) -> Self:
        """A new lesion's lasso holds all that lies within its tissue, as a rim does necrosis.

        One that `renames` a part of the tumour means just its tissue.
        """
        said = [hint.says(name) for name in regions] if hint.tissue else [hint.says("WT")]
        said += [hint.says("TC")] * (len(regions) - len(said))
        says = [0 if each is None else 2 * each - 1 for each in said]
        if lasso and hint.tumor and not renames:
            says = [
                int(each > 0 and name != "ET") for each, name in zip(says, regions, strict=True)
            ]
        voxels = np.array(hint.points, np.intp).reshape(len(hint.points), -1)
        return cls(
            voxels, lasso.rim if lasso else voxels[:0], dict(zip(regions, says, strict=True))
        )

    def levels(self, regions: Sequence[str]) -> tuple[int, int]:
        """In how many of these nested regions its voxels lie, at least and at most."""
        says = [self.says[name] for name in regions]
        return says.count(1), len(says) - says.count(-1)

    def within(self, box: Box) -> Self:
        corner = [part.start for part in box]
        return replace(self, voxels=self.voxels - corner, rim=self.rim - corner)


@dataclass(frozen=True, eq=False)
class Canvas:
    """A network that takes prompts, and the part of a scan that it sees."""

    box: Box
    allowed: Mask  # in that box, where tumour may be added
    shape: tuple[int, ...]  # of the network's own voxels over that box
    multiple: int
    regions: tuple[str, ...]  # that it takes and gives
    told: tuple[str, ...]  # those that this scan's sequences can tell
    plain: str  # the region that a plain mask outlines on this scan
    run: Callable[[Box, Array], Array]  # from a box of its own voxels and prompt maps to log odds

    def holds(self, prompt: Prompt) -> bool:
        """Whether the prompt lies in its box, and mostly where the network sees anything."""
        is_inside = ((prompt.voxels >= 0) & (prompt.voxels < self.allowed.shape)).all()
        return bool(is_inside and self.allowed[tuple(prompt.voxels.T)].mean() > 0.5)
