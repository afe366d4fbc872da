"""From a path to its table of cases."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from fuzzyseg.core.errors import InputError
from fuzzyseg.core.sequences import SEQUENCE_TITLES
from fuzzyseg.io import archives, formats, names
from fuzzyseg.io.addresses import Finder
from fuzzyseg.io.candidates import STATED, Candidate, Case, CaseInDoubt
from fuzzyseg.io.case_table import CaseTable, is_table, read_case_table
from fuzzyseg.io.contrast import with_contrast_judged
from fuzzyseg.io.discovery import layouts
from fuzzyseg.io.discovery.channels import CHANNEL, folder_of_channels
from fuzzyseg.io.discovery.exports import studies, with_archives, with_exports
from fuzzyseg.io.discovery.grouping import cases_in
from fuzzyseg.io.discovery.item import Item
from fuzzyseg.io.discovery.listing import Listing, is_image, list_files
from fuzzyseg.io.discovery.patients import Placed, assigned, with_patient, with_unique_names
from fuzzyseg.pipeline.source import Source

_READERS: tuple[layouts.Reader, ...] = (
    layouts.monai_label,
    layouts.label_folder,
    layouts.brats_2015,
    layouts.lumiere,
    layouts.bids,
    layouts.captk,
    layouts.sequence_folders,
    layouts.collection,
    layouts.picture,
    layouts.by_name,
)
_NOTHING = "none"
_HOW_TO_STATE = (
    "Say which is which with --flair, --t1ce, --t1 and --t2 (a file, a series number, or none), "
    "or in a table of cases."
)


def find_cases(root: Path, skip: Iterable[Path] = (), channels: Sequence[str] = ()) -> CaseTable:
    """Every case under a folder and not under one in `skip`; or in a table; or a single file's.

    `channels` says which sequence each channel of a stack or a colour picture is.
    """
    root = Path(os.path.abspath(root))  # noqa: PTH100 - resolving links would lose their names
    if not root.exists():
        raise InputError(f"{root} does not exist.")
    if archives.is_archive(root):
        root = archives.unpacked(root)
    elif root.name.upper() == "DICOMDIR" and root.is_file():
        root = root.parent  # which it is the index of
    if is_table(root):
        table = read_case_table(root)
    elif formats.unwrapped(root).is_file():
        table = CaseTable([_case_of_file(root)], root.parent)
    else:
        table = _search(list_files(root, skip), root)
        if not table:
            why = next((f" {name}: {why}" for name, why in table.left_out.items()), "")
            raise InputError(f"{root} holds no scan and no picture.{why}")
    if channels:
        table[:] = [_with_channels(case, channels) for case in table]
    table[:] = assigned(table)
    return table


def find_case(
    path: Path | None, stated: Mapping[str, str | Path] | None = None, channels: Sequence[str] = ()
) -> Case:
    """The one case at `path`, with what the user has `stated` of its sequences."""
    if path is None:
        if not stated:
            raise InputError("Give a case, or a file for at least one sequence.")
        case = Case("", ())
    elif len(cases := find_cases(path, channels=channels)) > 1:
        listed = ", ".join(each.case_id for each in cases[:3]) + ", …" * (len(cases) > 3)
        raise CaseInDoubt(
            f"{cases.root.name} holds {len(cases)} cases ({listed}); choose one, or run a batch. "
            "If they are one case, give its files with --flair, --t1ce, --t1 and --t2.",
            cases,
        )
    else:
        case = cases[0]
    if stated:
        case = case.stating({name: _source(str(text), case, path) for name, text in stated.items()})
    if (case := with_contrast_judged(case)).question:
        raise CaseInDoubt(f"{case.question} {_HOW_TO_STATE}", [case])
    return case if case.case_id else assigned([_named_after_primary(case)])[0]


def _named_after_primary(case: Case) -> Case:
    path = case.primary.path.absolute()
    name = names.parse(formats.stem(path))
    return replace(case, case_id=name.case if name.owner else path.parent.name, layout=STATED)


def _source(text: str, case: Case, folder: Path | None) -> Source | None:
    """A series number, or a file: as typed, or else in the case's folder."""
    if text.casefold() == _NOTHING:
        return None
    if series := [each.source for each in case.candidates if each.source.frames]:
        if chosen := [each for each in series if each.part == text]:
            return chosen[0]
        if text.replace(".", "").isdecimal():
            listed = ", ".join(each.part for each in series)
            raise InputError(f"There is no series {text}; choose from {listed}.")
    is_inside = folder and not Path(text).exists() and (folder / text).exists()
    return Finder(folder if folder and is_inside else Path.cwd()).source(text)


def _with_channels(case: Case, channels: Sequence[str]) -> Case:
    wanted = [name.strip().casefold() for name in channels]
    used = [name for name in wanted if name != _NOTHING]
    if not used or not set(used) <= set(SEQUENCE_TITLES) or len(set(used)) < len(used):
        raise InputError("A channel is flair, t1, t1ce, t2 or none, and each is given once.")
    if len({each.path for each in case.images.values()}) > 1:
        raise InputError(f"{case.case_id} has a file for each sequence, and so no channels.")
    stated: dict[str, Source | None] = dict.fromkeys(SEQUENCE_TITLES)
    return case.stating(
        stated | {name: Source(case.primary.path, str(wanted.index(name))) for name in used}
    )


def _case_of_file(path: Path) -> Case:
    """One of nnU-Net's channels, or one DICOM file, stands for its whole case or series."""
    if not formats.is_volume(path) or (not is_image(path) and formats.is_dicom(path)):
        if not formats.is_picture(path):
            return _case_of_series(path)
    elif not is_image(path):  # the .img of a pair
        path = path.with_name(path.name.replace(".img", ".hdr").replace(".IMG", ".HDR"))
    stem = formats.stem(path)
    numbered, is_picture = CHANNEL.fullmatch(stem), formats.is_picture(path)
    beside = (each for each in path.parent.iterdir() if is_image(each) and each != path)
    if is_picture:
        images = [
            each for each in beside if each.name.startswith(stem) and formats.is_picture(each)
        ]
    else:
        images = [e for e in beside if numbered and e.name.startswith(f"{numbered[1]}_")]
    listing = Listing(sorted([path, *images]))
    for case in (table := _search(listing, path.parent, rename=False)):
        if any(
            each.source.path == path and each.content != names.TRUTH for each in case.candidates
        ):
            return case
    why = table.left_out.get(path.name, "")
    if names.parse(stem).content == names.TRUTH or layouts.is_label_folder(path.parent):
        raise InputError(f"{path.name} is named as a segmentation, not as a scan.")
    # The user chose this very file, so it is worth trying whatever its name suggests.
    return Case(stem, (Candidate(Source(path), "image", why or STATED),))


def _case_of_series(path: Path) -> Case:
    if not formats.is_dicom(path):
        raise InputError(
            f"{path.name} is not a NIfTI, NRRD, MHA or DICOM file, or a JPEG, PNG, TIFF or BMP "
            "picture."
        )
    files = [each for each in sorted(path.parent.iterdir()) if formats.is_dicom(each)]
    found, left_out = studies(files, path.parent)
    for place, case in found:
        for each in case.candidates:
            if each.source.frames and path in each.source.files:
                only = each if each.content else replace(each, content="image", why=STATED)
                return with_patient(place, replace(case, candidates=(only,)), path.parent)
    raise InputError(left_out.get(path) or f"{path.name} is not a slice of a scan.")


def _search(listing: Listing, root: Path, rename: bool = True) -> CaseTable:
    own = set(listing.images)
    tree = layouts.Tree([*listing.images, *(e for e in _labels_outside(root) if e not in own)])
    by_place: dict[Path, list[Item]] = defaultdict(list)
    for folder, files in tree.files.items():
        channels = folder_of_channels(folder, tree)
        for file in files:
            readings = (read(file, tree) for read in _READERS)
            for item in channels.get(file) or next(filter(None, readings)):
                if file in own or item.candidate.content == names.TRUTH:
                    by_place[item.place].append(item)
    found, left_out = list[Placed](), dict(listing.left_out)
    for place, items in by_place.items():
        cases, spare = cases_in(place, items)
        cases = [_without_spares_outside(case, own) for case in cases]
        found += [(place, case) for case in cases]
        left_out |= {each.source.path: each.why for each in spare if each.source.path in own}
    found = with_exports(found, listing.others, root, left_out)
    found = with_archives(found, listing.others, root, left_out)
    found = with_unique_names(found, root) if rename else found
    cases = [with_patient(place, case, root) for place, case in found]
    return CaseTable(cases, root, {os.path.relpath(p, root): why for p, why in left_out.items()})


def _without_spares_outside(case: Case, own: set[Path]) -> Case:
    """Other patients' labels, found outside the folder that was asked for, are not listed."""
    kept = (each for each in case.candidates if each.content or each.source.path in own)
    return replace(case, candidates=tuple(kept))


def _labels_outside(root: Path) -> list[Path]:
    """Where a known layout keeps the truth of a part of it, such as imagesTr or one subject."""
    folders = [root / "labels" / "final"]
    if root.name.casefold().startswith("images"):
        folders += filter(layouts.is_label_folder, root.parent.iterdir())
    for folder in (root, *root.parents[:2]):
        if folder.name.startswith("images_structural"):
            folders.append(folder.with_name("images_segm"))
        if folder.name.startswith("sub-"):
            folders += folder.parent.glob(f"derivatives/*/{folder.name}")
    return [file for each in folders if each.is_dir() for file in list_files(each).images]
