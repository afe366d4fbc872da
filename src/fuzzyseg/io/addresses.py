"""Naming an image in text, as a table of cases and a batch's register do, and finding it again."""

import os
from pathlib import Path

from fuzzyseg.core.errors import InputError
from fuzzyseg.io import formats
from fuzzyseg.pipeline.source import Source

_LEVELS_SEARCHED = 2  # above a series' folder, if the series is no longer there


def address_of(source: Source, folder: Path) -> str:
    """A file; FILE#N for a channel; or FOLDER#N@STUDY for a DICOM series."""
    part = source.addresses[0] if source.addresses else source.part
    return spelled(source.path, folder) + (f"#{part}" if part else "")


def spelled(path: Path, folder: Path) -> str:
    """From `folder`, so that the two can move together."""
    same_drive = path.drive == folder.drive
    return Path(os.path.relpath(path, folder) if same_drive else path).as_posix()


class Finder:
    """Finds images by their addresses. It lists a folder once, so make one for each reading."""

    def __init__(self, folder: Path) -> None:
        self.folder, self._listed = folder, dict[Path, list[Source]]()
        self.by_rank = set[Source]()  # the series that were named by their rank, as in 5.2

    def source(self, address: str) -> Source:
        for spelling in (address, address.replace("\\", "/")):
            name, _, part = spelling.rpartition("#")
            for own, own_part in ((spelling, ""), (name, part)):
                path = Path(os.path.normpath(self.folder / Path(own).expanduser()))
                if "@" in own_part and own:
                    return self._series_of_study(path, own_part)
                if own and os.path.exists(path):  # noqa: PTH110 - never raises, whatever the text
                    is_series = formats.unwrapped(path).is_dir()
                    return self._series(path, own_part) if is_series else Source(path, own_part)
        raise InputError(f"{Path(address).name} does not exist.")

    def series_under(self, folder: Path) -> list[Source]:
        from fuzzyseg.io.dicom.series import list_series

        if folder not in self._listed:
            files = filter(formats.is_dicom, sorted(folder.rglob("*")))
            self._listed[folder] = [each.source for each in list_series(files)[0]]
        return self._listed[folder]

    def _series(self, folder: Path, number: str) -> Source:
        found = [each for each in self.series_under(folder) if number in ("", each.part)]
        exact = [each for each in found if each.path == folder] or found
        self.by_rank.update(exact if "." in number else ())
        return _only(exact, folder, f"series {number}" if number else "DICOM series")

    def _series_of_study(self, folder: Path, address: str) -> Source:
        """The search widens, but never to above a folder that also holds the table."""
        found = list[Source]()
        for place in (folder, *folder.parents[:_LEVELS_SEARCHED]):
            if os.path.isdir(place):  # noqa: PTH112 - as above
                found = [each for each in self.series_under(place) if address in each.addresses]
            if found or self.folder.is_relative_to(place):
                break
        return _only(found, folder, f"series {address.partition('@')[0]} of this row's study")


def _only(found: list[Source], folder: Path, which: str) -> Source:
    if len(found) != 1:
        raise InputError(f"{folder.name} holds {len(found) or 'no'} {which}, where one is needed.")
    return found[0]
