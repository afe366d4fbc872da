"""Where a case's scans lay when a batch last saw them."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from fuzzyseg.io import archives
from fuzzyseg.io.addresses import Finder, address_of, spelled
from fuzzyseg.io.candidates import STATED, Candidate, Case


@dataclass(frozen=True)
class Whereabouts:
    """Paths run from the batch's folder, so they hold if that moves with the scans or alone."""

    origin: str  # where the batch's folder lay
    first_file: str  # or the archive that holds it
    images: list[dict[str, Any]]

    @classmethod
    def of(cls, case: Case, root: Path) -> Self:
        base = archives.root_of(case.primary.path) or root
        images = [
            {
                "sequence": each.content,
                "address": address_of(each.source, base),
                "rank": each.rank,
                "contrast_is_open": each.contrast_is_open,
            }
            for each in case.possible_images
        ]
        return cls(str(root), spelled(archives.origin(case.primary.files[0]), root), images)

    def places(self, root: Path) -> list[Path]:
        """Where the first file would be."""
        bases = dict.fromkeys([root, Path(self.origin)])
        return [Path(os.path.normpath(base / self.first_file)) for base in bases]

    def existing(self, root: Path) -> Path | None:
        return next(filter(os.path.exists, self.places(root)), None)

    def case(self, name: str, root: Path, finders: dict[Path, Finder]) -> Case:
        """Find the scans again. `finders` keeps the folders that have been listed."""
        first = self.existing(root) or self.places(root)[0]
        base = root if first == self.places(root)[0] else Path(self.origin)
        base = first if archives.is_archive(first) else base
        if base not in finders:
            finders[base] = Finder(archives.unpacked(base) if base == first else base)
        candidates = (
            Candidate(
                finders[base].source(each["address"]),
                each["sequence"],
                STATED,
                each["rank"],
                contrast_is_open=each["contrast_is_open"],
            )
            for each in self.images
        )
        return Case(name, tuple(candidates))
