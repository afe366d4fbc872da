"""Who each case is, and that no shareable file says so. All names are made up."""

import shutil
import zipfile
from datetime import datetime

import pytest
from dicom_files import write_series
from files import nifti, save
from reviews import columns, decide, person, table, write_person

import fuzzyseg
from fuzzyseg.io.pseudonyms import gives_away
from fuzzyseg.io.visits import by_patient, days_of
from fuzzyseg.pipeline.source import Study

ANN = {"PatientName": "Smith^Ann", "PatientID": "5550123", "PatientBirthDate": "19570311"}
LI = {"PatientName": "Li^Wu", "PatientID": "ID7770456"}


def write_study(folder, seed, **tags):
    scan = person(seed)
    return write_series(folder, scan.sequences["flair"], scan.grid, 1, study=seed, **tags)


def shareable(*folders):
    """Every file's name, and the content of all but the batch's private records."""
    paths = [path for folder in folders for path in folder.rglob("*")]
    shown = (path for path in paths if path.is_file() and ".records" not in path.parts)
    names = " ".join(path.name for path in paths)
    texts = (path.read_text("utf-8") for path in shown if path.suffix in (".csv", ".html", ".json"))
    return " ".join([names, *texts]).casefold()


def test_no_name_number_or_birth_date_reaches_what_is_shared(tmp_path):
    cohort, results, final = (tmp_path / name for name in ("cohort", "results", "final"))
    write_study(cohort / "SMITH_ANN" / "19570311", 0, **ANN, SeriesDescription="Ann Smith FLAIR")
    cut = write_study(cohort / "a", 1, **ANN)[20]
    cut.rename(cut := cut.with_name("SMITH_ANN.MR.0020.IMA")).write_bytes(cut.read_bytes()[:1500])
    write_study(cohort / "b", 2, **LI, SeriesDescription="FLAIR Li Wu ID7770456")[20].unlink()
    write_study(write_person(cohort / "LiWu", 3) / "dicom", 3, **LI)
    write_person(cohort / "c", 4)
    (cohort / "c" / "c_Jones_seg.nii.gz").write_bytes(b"")
    batch = fuzzyseg.batch(cohort, results, ["fcm"], pictures=False)
    assert "SMITH_ANN.MR.0020.IMA" in batch.failures["a"][0]
    assert len({row["case"] for row in batch if row["case"].startswith("anon-")}) == 2
    rows = {row["case"]: row for row in fuzzyseg.export(results, final)}
    assert rows["a"]["failure"] == "FLAIR is damaged or truncated."
    assert "FLAIR lacks 1 slice" in rows["b"]["flags"]
    text = shareable(results, final)
    secrets = ("smith", "li wu", "liwu", "jones", "5550123", "7770456", "19570311")
    assert [each for each in secrets if each in text] == []
    assert {"19570311", "LiWu"} <= {row["found_as"] for row in table(results / ".records/key.csv")}


def test_zips_and_conversions_among_exports_name_no_one(tmp_path):
    cohort, results = tmp_path / "cohort", tmp_path / "results"
    write_study(cohort / "dicom" / "Smith_Ann", 0, **ANN)
    write_study(cohort / "dicom" / "b", 1, **LI)
    for seed, name in enumerate(("Smith_Ann", "Smith_Bob", "c")):
        write_person(cohort / "nifti" / name, seed + 2)
    write_study(tmp_path / "loose", 5, PatientName="Doe^John", PatientID="4455667")
    shutil.make_archive(cohort / "dicom" / "Doe_John_4455667", "zip", tmp_path / "loose")
    (cohort / "dicom" / "Roe_Jane.zip").write_bytes(b"PK")
    cases = fuzzyseg.find_cases(cohort)
    assert (len(cases), len({case.patient for case in cases})) == (7, 6)
    assert "c" in {row["case"] for row in fuzzyseg.batch(cases, results, ["fcm"], pictures=False)}
    text = shareable(results)
    assert [each for each in ("smith", "john", "jane", "4455667") if each in text] == []


def test_a_zipped_disc_and_two_conversions_in_one_folder_name_no_one(tmp_path):
    folder = tmp_path / "cohort" / "Smith_Ann"
    write_study(folder / "dicom", 0, **ANN)
    for visit in ("visit1", "visit2"):
        image = nifti(person(0).sequences["flair"], person(0).grid)
        save(image, folder / f"Smith_Ann_{visit}_flair.nii.gz")
    with zipfile.ZipFile(tmp_path / "cohort" / "Li_Wu.zip", "w") as disc:
        disc.writestr("DICOMDIR", bytes(128) + b"DICM")
        disc.write(write_study(tmp_path / "loose", 1, **LI)[0], "IM0")
    cases = fuzzyseg.find_cases(tmp_path / "cohort")
    assert [(case.case_id[:5], case.patient[:5]) for case in cases] == [("anon-", "anon-")] * 3


def test_an_atlas_in_a_cohort_hides_no_patient(tmp_path):
    for seed in range(3):
        write_study(tmp_path / f"p{seed}", seed, PatientID=f"p{seed}")
    scan = person(0)
    save(nifti(scan.sequences["t1"], scan.grid), tmp_path / "MNI152_T1_1mm.nii.gz")
    assert [case.case_id for case in fuzzyseg.find_cases(tmp_path)] == ["MNI152", "p0", "p1", "p2"]


def test_a_series_that_lost_its_end_is_flagged(tmp_path):
    for path in write_study(tmp_path, 0)[-5:]:
        path.write_bytes(path.read_bytes()[:400])
    assert "beside 5 damaged files" in fuzzyseg.load(tmp_path).flags[0]


def test_no_patient_vanishes_from_a_batch(tmp_path):
    cohort = tmp_path / "cohort"
    write_study(cohort / "good", 0)
    for path in write_study(cohort / "cut", 1, **LI):
        path.write_bytes(path.read_bytes()[:400])
    write_study(tmp_path / "loose", 2, **ANN)
    for name in ("zipped/export", "good"):
        shutil.make_archive(cohort / name, "zip", tmp_path / "loose")
    failures = fuzzyseg.batch(cohort, tmp_path / "results", ["fcm"]).failures
    assert list(failures) == ["cut", "zipped"]
    assert ("truncated" in failures["cut"][0], "zipped" in failures["zipped"][0]) == (True, True)


def test_a_pseudonym_is_stable_and_two_people_never_share_one(tmp_path):
    def who(folder):
        (row,) = fuzzyseg.batch(tmp_path / folder, tmp_path / f"{folder}-out", ["fcm"])
        return row["case"], row["patient"]

    write_study(tmp_path / "Smith", 0, **ANN)
    write_study(tmp_path / "later", 1, **ANN | {"PatientName": "SMITH^ANN^M"})
    write_study(tmp_path / "other", 2, **LI)
    first, later, other = map(who, ("Smith", "later", "other"))
    (tmp_path / "Smith").rename(tmp_path / "ann.smith")
    assert who("ann.smith") == first
    assert first[1] == later[1] != other[1]


def test_a_colleague_finds_the_same_pseudonyms_in_a_batch(tmp_path, monkeypatch):
    write_study(tmp_path / "Smith", 0, **ANN)
    mine = fuzzyseg.batch(tmp_path / "Smith", tmp_path / "out", ["fcm"])
    monkeypatch.setattr("platformdirs.user_state_path", lambda _: tmp_path / "theirs")
    assert fuzzyseg.find_cases(tmp_path / "Smith")[0].patient != mine[0]["patient"]
    assert fuzzyseg.batch(tmp_path / "Smith", tmp_path / "out", ["fcm"]) == mine


@pytest.mark.parametrize(
    "tags",
    [{"PatientName": "GBM-007"}, {"PatientName": "Anonymous", "PatientIdentityRemoved": "YES"}],
)
def test_a_study_with_no_identity_keeps_its_research_id(tmp_path, tags):
    write_study(tmp_path / "GBM-007", 0, PatientID="GBM-007", **tags)
    (case,) = fuzzyseg.find_cases(tmp_path / "GBM-007")
    assert (case.case_id, case.patient) == ("GBM-007", "GBM-007")


@pytest.mark.parametrize(
    ("name", "private", "harmless"),
    [
        ("Müller^Jörg", ["Mueller", "MULLER_J", "jorg2", "JMüller"], ["p1", "mull"]),
        ("Li^Wu", ["Li Wu", "WuLi", "liwu_2", "LI", "case-wu"], ["glioma", "clinic_2"]),
        (
            "Day^Ann",
            ["A.Day", "MRN5550123", "555-0123", "11.03.1957", "570311"],
            ["scanner", "555"],
        ),
        ("山田^太郎", ["山田様"], ["p1"]),
        ("Anonymous", ["1957-03-11"], ["anonymous", "5550123"]),
    ],
)
def test_names_that_give_a_person_away(name, private, harmless):
    study = Study("5550123", name, "19570311", False, "1.2", None)
    assert [text for text in private + harmless if gives_away(text, study)] == private


def test_a_row_keeps_its_series_whatever_happens_to_its_heap(tmp_path):
    def people():
        cases = fuzzyseg.find_cases(tmp_path / "cases.csv")
        return {case.case_id: case.question or case.study.patient_id for case in cases}

    heap = tmp_path / "heap"
    files = [write_study(heap, n, PatientID=f"ID000{n}", PatientName="Roe^Jo") for n in (1, 2)]
    fuzzyseg.find_cases(heap).save(tmp_path / "cases.csv")
    before = people()
    assert sorted(before.values()) == ["ID0001", "ID0002"]
    write_study(heap, 0, PatientID="ID0000", PatientName="Roe^Jo")
    assert people() == before
    assert set(before) < {case.case_id for case in fuzzyseg.find_cases(heap)}
    for path in files[0]:
        path.unlink()
    heap.rename(tmp_path / "renamed")
    gone, kept = people().values()
    assert ("holds no series 1" in gone, kept) == (True, "ID0002")


def test_a_rank_in_a_heap_is_refused_once_the_heap_has_grown(tmp_path):
    for seed in (1, 2):
        write_study(tmp_path / "heap", seed, PatientID=f"ID000{seed}")
    rows = "case,patient,flair,table_version\na,patient-1,heap#1.1,1\nb,patient-2,heap#1.2,1"
    (path := tmp_path / "cases.csv").write_text(rows)
    assert [case.study.patient_id for case in fuzzyseg.find_cases(path)] == ["ID0001", "ID0002"]
    write_study(tmp_path / "heap", 0, PatientID="ID0000")
    assert all("another patient's" in case.question for case in fuzzyseg.find_cases(path))


def test_a_review_stays_with_its_patient_in_a_growing_heap(tmp_path):
    heap, results = tmp_path / "heap", tmp_path / "results"
    write_study(heap, 1, **LI)
    fuzzyseg.batch(heap, results, ["fcm"])
    decide(results, "heap", "rejected")
    write_study(heap, 0, **ANN)
    names = {case.study.patient_name: case.case_id for case in fuzzyseg.find_cases(heap)}
    statuses = {row["case"]: row["status"] for row in fuzzyseg.batch(heap, results, ["fcm"])}
    assert statuses == {names["Li^Wu"]: "rejected", names["Smith^Ann"]: "to do"}


def test_visits_go_by_their_dates_even_if_batched_apart(tmp_path):
    for seed, (name, date) in enumerate({"a": "20210601", "b": "20200102"}.items()):
        write_study(tmp_path / "in" / name, seed, **ANN, StudyDate=date)
        fuzzyseg.batch(tmp_path / "in" / name, tmp_path / "out", ["fcm"])
    assert columns(tmp_path / "out/scores.csv", "case", "visit_number") == [("a", "2"), ("b", "1")]
    assert [case.visit for case in fuzzyseg.find_cases(tmp_path / "in")] == ["visit-2", "visit-1"]


@pytest.mark.parametrize(
    ("names", "days"),
    [
        (["pre", "post"], None),
        (["baseline", "fu1", "fu2", "fu10"], None),
        (["visit2", "visit10"], None),
        (["baseline", "week-6", "month-3"], [0, 42, 91.32]),
        (["baseline", "3months", "1year"], [0, 91.32, 365.25]),
        (["2019-12-31", "20200110"], [0, 10]),
    ],
)
def test_visits_go_by_their_folders(tmp_path, names, days):
    for name in names:
        shutil.copytree(write_person(tmp_path / "one", 0), tmp_path / "in" / "p" / name)
    (visits,) = by_patient(fuzzyseg.find_cases(tmp_path / "in")[::-1])
    assert [case.primary.path.parent.name for case in visits] == names
    assert days_of(visits) == (days and pytest.approx(days))


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (("2020-03-02", "2020-01-31"), datetime(2020, 3, 2)),
        (("02.03.2020", "31.01.2020"), datetime(2020, 3, 2)),
        (("3/2/2020 0:00", "1/31/2020 0:00"), datetime(2020, 3, 2)),
        (("02/03/2020", "01/02/2020"), None),
        (("spring", "2020-01-31"), None),
    ],
)
def test_a_tables_dates_are_read_only_if_they_can_be_read_one_way(tmp_path, cells, first):
    write_person(tmp_path, 0)
    rows = [f"{at},p,{cell},flair.nii.gz" for at, cell in enumerate(cells)]
    (tmp_path / "cases.csv").write_text("\n".join(["case,patient,date,flair", *rows]))
    case = fuzzyseg.find_cases(tmp_path / "cases.csv")[0]
    assert (case.date, case.date_fault is None, case.question) == (first, bool(first), None)
