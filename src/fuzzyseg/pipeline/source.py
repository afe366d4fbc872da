"""Where an image comes from, and whose it is."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path


@dataclass(frozen=True, repr=False)
class Study:
    """What DICOM headers say of a person and a visit. None of it is fit to publish."""

    patient_id: str
    patient_name: str
    birth_date: str
    is_marked_anonymous: bool
    uid: str
    date: datetime | None


@dataclass(frozen=True)
class Source:
    """A file, one channel of a file, or a DICOM series under a folder."""

    path: Path
    part: str = ""  # the channel, from 0, or the series number
    frames: tuple[tuple[Path, int], ...] = field(default=(), compare=False, repr=False)  # DICOM
    # Names of a series that hold whatever else its folder gains or loses, the best first.
    addresses: tuple[str, ...] = field(default=(), compare=False, repr=False)
    description: str = field(default="", compare=False, repr=False)  # as someone typed it
    study: Study | None = field(default=None, compare=False, repr=False)
    damaged_beside: int = field(default=0, compare=False, repr=False)  # files in its folders

    @property
    def name(self) -> str:
        if self.frames:
            return f"series {self.part}"
        return self.path.name + (f"#{self.part}" if self.part else "")

    @property
    def title(self) -> str:
        """For the user's own screen, and never for a file."""
        return f"{self.name} ({self.description})" if self.description else self.name

    @property
    def files(self) -> list[Path]:
        return list(dict.fromkeys(path for path, _ in self.frames)) or [self.path]


def are_different_patients(sources: Iterable[Source | None]) -> bool:
    """Whether their headers say so."""
    studies = (each.study for each in sources if each and each.study)
    return len({each.patient_id or each.patient_name for each in studies} - {""}) > 1
