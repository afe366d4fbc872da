"""The reader of DICOM exports: one case for each study."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from io import BytesIO
from os.path import commonpath
from pathlib import Path

from fuzzyseg.core.sequences import UNKNOWN_SEQUENCE
from fuzzyseg.io import archives, formats, pseudonyms
from fuzzyseg.io.candidates import Candidate, Case
from fuzzyseg.io.discovery.patients import Placed, named_like, with_namesakes
from fuzzyseg.io.names import TRUTH
from fuzzyseg.pipeline.source import Source, Study

_SAMPLED = 20  # one file in so many is read, to tell which studies a folder has


def with_exports(
    found: list[Placed], others: list[Path], root: Path, left_out: dict[Path, str]
) -> list[Placed]:
    """Add the studies among the `others` to the cases that were `found` in volumes and pictures."""
    converted = {place for place, case in found if _names_its_sequences(case)}
    every, files, originals = list(filter(formats.is_dicom, others)), [], dict[Path, Path]()
    replacing = converted - _above_more_studies(found, every)
    for file in every:
        is_source = converted and "sourcedata" in file.relative_to(root).parts  # of BIDS
        if replacing.isdisjoint(file.parents) and not is_source:
            files.append(file)
        else:
            left_out[file.parent] = "Its DICOM files lie beside volumes, which are used."
            originals |= dict.fromkeys(replacing.intersection(file.parents), file)
    found = _with_headers_of(originals, found, root)
    if not files:
        return found
    exported, unused = studies(files, root)
    left_out |= unused
    if not any(case.images for _, case in exported) and found:
        return found
    above_dicom, kept = {folder for file in files for folder in file.parents}, []
    for place, case in found:
        if case.is_picture or (place in above_dicom and place not in converted):
            kind = "a picture" if case.is_picture else "no named sequence, and lies"
            left_out[case.primary.path] = f"It is {kind} in a DICOM export."
        else:
            kept.append((place, case))
    return with_namesakes(kept, [case.study for _, case in exported if case.study], root) + exported


def with_archives(
    found: list[Placed], others: list[Path], root: Path, left_out: dict[Path, str]
) -> list[Placed]:
    """A patient who is still zipped is a failed case. A zip of what is unpacked already is none."""
    places, zipped = {place for place, _ in found}, []
    for file in filter(archives.is_archive, others):
        left_out[file] = "It is an archive; unpack it, or give it on its own."
        is_copy = file.with_suffix("").is_dir() or file.stem == file.parent.name
        if not found or is_copy or not places.isdisjoint(file.parents):
            continue
        if (start := archives.first_scan(file)) is not None:
            is_alone = file.parent != root and not any(file.parent in p.parents for p in places)
            name, why = file.parent.name if is_alone else file.stem, f"{file.name} is still zipped."
            case = Case(name, (Candidate(Source(file), None, why),), layout="a zip")
            whose = _study_in_zip(file, start, name)
            zipped.append((file.parent, replace(case, fault=f"{why} Unpack it.", original=whose)))
    return found + zipped


def _study_in_zip(file: Path, start: bytes, name: str) -> Study | None:
    """Its `name` is taken for a person's, unless a header can tell or it holds plain volumes."""
    from fuzzyseg.io.dicom.headers import study_in

    if start and not formats.starts_as_dicom(BytesIO(start)):
        return None
    study = study_in(file, start) if start else None
    return study if study and (study.patient_name or study.patient_id) else named_like(name)


def studies(files: Iterable[Path], root: Path) -> tuple[list[Placed], dict[Path, str]]:
    """Each case with its folder, and the files that were left out."""
    from fuzzyseg.io.dicom.sequences import recognized  # pydicom is slow to import
    from fuzzyseg.io.dicom.series import Series, list_series

    found, left_out = list_series(files)
    by_study: dict[tuple[str, ...], list[Series]] = defaultdict(list)
    for series in found:
        by_study[series.study].append(series)
    cases = []
    read = [(study, recognized(study)) for study in by_study.values()]
    with_a_scan = {study[0].patient for study, candidates in read if _has_scan(candidates)}
    for study, candidates in read:
        if not _has_scan(candidates) and study[0].patient in with_a_scan:
            left_out |= {each.source.path / each.source.name: each.why for each in candidates}
            continue
        folder = Path(commonpath([each.frames[0].path.parent for each in study]))
        name = (folder if len(by_study) > 1 else root).name
        cases.append((folder, Case(name, tuple(candidates), layout="DICOM")))
    return _heaps_named(cases) + _unreadable(left_out, [place for place, _ in cases]), left_out


def _heaps_named(cases: list[Placed]) -> list[Placed]:
    """Studies that share a folder take no name from it, and none from their rank in it."""
    sharing = Counter(folder for folder, _ in cases)
    visits = Counter(pseudonyms.patient_name(case.study) for _, case in cases if case.study)

    def name(study: Study) -> str:
        patient = pseudonyms.patient_name(study)
        is_enough = patient and visits[patient] == 1 and not pseudonyms.is_pseudonym(patient)
        return patient if is_enough else pseudonyms.visit_name(study)

    return [
        (folder, replace(case, case_id=name(case.study)))
        if sharing[folder] > 1 and case.study
        else (folder, case)
        for folder, case in cases
    ]


def _above_more_studies(found: list[Placed], files: list[Path]) -> set[Path]:
    """Folders that hold more studies than cases, as where an atlas lies in a cohort."""
    if not (found and files):
        return set()
    from fuzzyseg.io.dicom.headers import study_in

    counts, uids = Counter(place for place, _ in found), defaultdict[Path, set[str]](set)
    for file in {*files[::_SAMPLED], *{each.parent: each for each in files}.values()}:
        if (places := counts.keys() & set(file.parents)) and (study := study_in(file)):
            for place in places:
                uids[place].add(study.uid)
    return {place for place, own in uids.items() if len(own) > counts[place]}


def _with_headers_of(originals: dict[Path, Path], found: list[Placed], root: Path) -> list[Placed]:
    """The DICOM files that a folder's only case was converted from say whose it is."""
    if not originals:
        return found
    from fuzzyseg.io.dicom.headers import study_in

    counts = Counter(place for place, _ in found)
    read = {place: study for place, file in originals.items() if (study := study_in(file))}
    found = [
        (
            place,
            replace(case, original=read[place]) if place in read and counts[place] == 1 else case,
        )
        for place, case in found
    ]
    return with_namesakes(found, list(read.values()), root)


def _names_its_sequences(case: Case) -> bool:
    """As a converter's files do, and a mask that was saved into an export does not."""
    return not case.is_picture and UNKNOWN_SEQUENCE not in case.images


def _has_scan(candidates: list[Candidate]) -> bool:
    return any(each.content not in (None, TRUTH) for each in candidates)


def _unreadable(left_out: dict[Path, str], folders: list[Path]) -> list[Placed]:
    """A failed case for each folder of damaged files that lies in no other case's folder."""
    from fuzzyseg.io.dicom.headers import study_in

    first = {
        path.parent: (path, why) for path, why in reversed(left_out.items()) if "damaged" in why
    }
    failed = []
    for folder, (path, why) in sorted(first.items()):
        if not any(folder.is_relative_to(each) or each.is_relative_to(folder) for each in folders):
            damaged = Candidate(Source(path, study=study_in(path)), None, why)
            failed.append((folder, Case(folder.name, (damaged,), layout="DICOM", fault=why)))
    return failed
