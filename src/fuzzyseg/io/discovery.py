"""Finding cases on disk. Only names are read here, and now and then a header."""

import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from fuzzyseg.core.errors import InputError
from fuzzyseg.io import datasets, names
from fuzzyseg.io.folders import image_files, unwrapped, walk
from fuzzyseg.io.label_files import written_by_fuzzyseg
from fuzzyseg.pipeline.scan import SEQUENCE_TITLES, UNKNOWN_SEQUENCE


@dataclass(frozen=True)
class CaseFiles:
    """`images` pairs each file with its sequence; UNKNOWN_SEQUENCE may turn out to be a stack.

    A case with a `problem` is listed all the same, so that a batch can report it by name.
    """

    case_id: str
    images: tuple[tuple[str, Path], ...]
    truths: tuple[Path, ...] = ()  # more than one is an error only when scoring
    problem: str | None = None

    @property
    def paths(self) -> list[Path]:
        return [path for _, path in self.images]

    @property
    def is_picture(self) -> bool:
        return names.is_picture(self.paths[0])


def find_case(path: Path) -> CaseFiles:
    """The one case that a file or folder holds."""
    cases = find_cases(path)
    if len(cases) > 1:
        first, second = (case.paths[0].name for case in cases[:2])
        raise InputError(
            f"{path.name or path} holds {len(cases)} cases, or two candidates for one sequence "
            f"({first} and {second}); choose one, or run a batch."
        )
    return cases[0]


def find_cases(root: Path, skip: Iterable[Path] = ()) -> list[CaseFiles]:
    """Every case under a folder and not under one in `skip`; or a single file as a case."""
    root = Path(os.path.abspath(root))  # noqa: PTH100 - resolving links would lose their names
    if not root.exists():
        raise InputError(f"{root} does not exist.")
    if root.is_file() and not (names.is_volume(root) or names.is_picture(root)):
        raise InputError(f"{root.name} is not a NIfTI file or a JPEG, PNG, TIFF or BMP picture.")
    if root.is_file() or (names.is_volume(root) and unwrapped(root) != root):
        return [_single_file(root)]
    folders = walk(root, frozenset(folder.resolve() for folder in skip) - {root.resolve()})
    cases = [case for folder, files in folders for case in _cases_in(folder, files)]
    if not cases:
        raise InputError(f"{root} holds no NIfTI scan and no picture.")
    return _with_unique_ids(cases, root)


def _single_file(path: Path) -> CaseFiles:
    if names.is_picture(path):
        return _picture_cases([path])[0]
    name = names.name_of(path)
    if name.channel is not None:  # one channel of an nnU-Net case stands for the whole case
        files = image_files(sorted(path.parent.iterdir()))
        return _case(name.case, [f for f in files if names.name_of(f).case == name.case])
    if name.role in names.TRUTH_ROLES:
        raise InputError(f"{path.name} is named as a segmentation, not as a scan.")
    sequence = name.role if name.role in SEQUENCE_TITLES else UNKNOWN_SEQUENCE
    case_id = name.case or path.parent.name
    return CaseFiles(
        case_id, ((str(sequence), unwrapped(path)),), _paired(path.parent).get(name.case, ())
    )


def _cases_in(folder: Path, files: list[Path]) -> list[CaseFiles]:
    volumes = [file for file in files if names.is_volume(file)]
    if not volumes:
        return _picture_cases(files)
    parsed = {file: names.name_of(file) for file in volumes}
    named = [
        f for f, name in parsed.items() if name.role in SEQUENCE_TITLES or name.channel is not None
    ]
    # Beside named sequences, other volumes are predictions and maps. Alone, each is a scan.
    scans = named or [
        f for f, name in parsed.items() if not name.role and not written_by_fuzzyseg(f)
    ]
    kinds = [(parsed[file].role, parsed[file].channel) for file in scans]
    if len(set(kinds)) < len(kinds) and named:
        scans = [file for file in scans if not written_by_fuzzyseg(file)]
        kinds = [(parsed[file].role, parsed[file].channel) for file in scans]
    truths = [file for file, name in parsed.items() if name.role in names.TRUTH_ROLES]

    groups: dict[str, list[Path]] = defaultdict(list)
    for file in scans:
        groups[parsed[file].case].append(file)
    patients = {names.patient_in(file.name) for file in scans} - {None}
    # p1_flair and p2_t2 are two patients, but 5_FLAIR, 7_T1 and 9_T2 are a scanner's series.
    numbered = len(groups) == 2 and _differ_in_number(*groups)
    several = len(patients) > 1 or numbered or names.names_several_people(scans)
    if scans and len(set(kinds)) == len(kinds) and not several:
        # Scanners give each series its own long name, so one of each sequence is one case.
        case_id = next(iter(groups)) if len(groups) == 1 else ""
        own = [
            file
            for file in truths
            if names.patient_in(file.name) in (None, *patients)
            and not (case_id and _differ_in_number(_case_of_truth(file), case_id))
        ]
        return [_case(case_id or folder.name, scans, own)]
    paired = _paired(folder)
    return [
        _case(
            case_id or folder.name,
            members,
            [file for file in truths if _case_of_truth(file) == case_id],
            paired,
        )
        for case_id, members in groups.items()
    ]


def _differ_in_number(first: str, second: str) -> bool:
    return first != second and re.sub(r"\d+", "0", first) == re.sub(r"\d+", "0", second)


def _case_of_truth(path: Path) -> str:
    """For x_seg, and for x_flair_seg, it is x."""
    return names.parse(names.name_of(path).case).case


def _case(
    case_id: str,
    files: list[Path],
    truths: list[Path] | None = None,
    paired: dict[str, tuple[Path, ...]] | None = None,
) -> CaseFiles:
    paired = _paired(files[0].parent) if paired is None else paired
    case = CaseFiles(case_id, (), paired.get(case_id) or _likeliest(truths or []))
    try:
        images = [(sequence, unwrapped(file)) for file in files if (sequence := _sequence(file))]
        for sequence, count in Counter(sequence for sequence, _ in images).items():
            if count > 1:
                both = " and ".join(path.name for each, path in images if each == sequence)
                raise InputError(
                    f"There are two candidates for {SEQUENCE_TITLES[sequence]}: {both}."
                )
        if not images:
            raise InputError(f"dataset.json lists no FLAIR, T1, T1ce or T2 for {files[0].name}.")
    except InputError as error:
        return replace(case, images=tuple((UNKNOWN_SEQUENCE, f) for f in files), problem=str(error))
    return replace(case, images=tuple(images))


def _sequence(path: Path) -> str | None:
    name = names.name_of(path)
    if name.channel is None:
        return name.role or UNKNOWN_SEQUENCE
    dataset = datasets.dataset_of(path)
    if dataset is None or not dataset.channel_count:
        raise InputError(
            f"{path.name} is a numbered channel, and no dataset.json says which sequence it is."
        )
    only = UNKNOWN_SEQUENCE if dataset.channel_count == 1 else None
    return dataset.channels.get(name.channel, only)


def _likeliest(truths: list[Path]) -> tuple[Path, ...]:
    """The files whose name says most surely "ground truth". A saved result yields to the rest."""
    if len(truths) > 1:
        truths = [file for file in truths if not written_by_fuzzyseg(file)] or truths
    for role in names.TRUTH_ROLES:
        if found := [file for file in truths if names.name_of(file).role == role]:
            return tuple(map(unwrapped, found))
    return ()


def _paired(image_folder: Path) -> dict[str, tuple[Path, ...]]:
    """By case, the files of labelsTr beside imagesTr, or of masks beside images."""
    paired: dict[str, tuple[Path, ...]] = {}
    for folder in datasets.label_folders(image_folder):
        for file in next(walk(folder))[1]:
            name = names.name_of(file)
            case = name.case if name.role in names.TRUTH_ROLES else names.stem(file)
            paired[case] = (*paired.get(case, ()), unwrapped(file))
    return paired


def _picture_cases(files: list[Path]) -> list[CaseFiles]:
    """Each picture is a case. Its truth is x_mask beside it, or x in a folder of masks."""
    if not files:
        return []
    truths, stems = _paired(files[0].parent), {names.stem(file) for file in files}
    for file in next(walk(files[0].parent))[1]:
        name = names.name_of(file)
        if name.role in names.TRUTH_ROLES and name.case in stems and names.is_picture(file):
            truths[name.case] = (*truths.get(name.case, ()), file)
    masks = {path for paths in truths.values() for path in paths}
    return [
        CaseFiles(names.stem(file), ((UNKNOWN_SEQUENCE, file),), truths.get(names.stem(file), ()))
        for file in files
        if file not in masks and (len(files) == 1 or not written_by_fuzzyseg(file))
    ]


def _with_unique_ids(cases: list[CaseFiles], root: Path) -> list[CaseFiles]:
    """Cases that share a name, in any letter case, take on their folders and then their suffix."""

    def with_folders(case: CaseFiles) -> str:
        folders = case.paths[0].parent.relative_to(root).parts
        return "_".join([*(part for part in folders if part != case.case_id), case.case_id])

    def with_suffix(case: CaseFiles) -> str:
        return f"{case.case_id}_{case.paths[0].suffix[1:]}"

    def numbered(case: CaseFiles) -> str:
        return f"{case.case_id}_{cases.index(case) + 1}"

    for longer in (with_folders, with_suffix, numbered, numbered):
        counts = Counter(case.case_id.casefold() for case in cases)
        cases = [
            replace(case, case_id=longer(case)) if counts[case.case_id.casefold()] > 1 else case
            for case in cases
        ]
    return cases
