"""The table of cases: written, edited in a spreadsheet, and used in place of a folder."""

import csv
import shutil

import pytest
from files import touch, write_case

import fuzzyseg
from fuzzyseg import InputError


def test_a_table_gives_the_same_cases_as_its_folder(tmp_path, case_folder, command):
    status, out, _ = command("cases", tmp_path, "-o", tmp_path / "sub" / "cases.csv")
    assert (status, "The truth follows brats2018" in out) == (0, True)
    (listed,), (own,) = (
        fuzzyseg.find_cases(each) for each in (tmp_path / "sub/cases.csv", tmp_path)
    )
    assert (listed.case_id, listed.images, listed.truth) == (own.case_id, own.images, own.truth)
    assert "exists" in command("cases", tmp_path, "-o", tmp_path / "sub" / "cases.csv")[2]


def test_a_question_stays_one_until_it_is_answered(tmp_path, small, command):
    folder = write_case(tmp_path / "in" / "p1", *small)
    shutil.copy(folder / "p1_t2.nii.gz", folder / "p1_flair_repeat.nii.gz")
    table = tmp_path / "cases.csv"
    assert "two candidates for FLAIR" in command("cases", tmp_path / "in", "-o", table)[1]
    arguments = ["batch", table, "-o", tmp_path / "out", "--method", "fcm"]
    assert "two candidates for FLAIR" in command(*arguments)[2]
    (row,) = csv.DictReader(table.read_text("utf-8-sig").splitlines())
    row |= {"flair": "in/p1/p1_flair.nii.gz", "convention": "1=core, 2=oedema, 3=ignore"}
    with table.open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows([row, row.values()])
    assert command(*arguments)[0] == 0
    (scored,) = csv.DictReader((tmp_path / "out" / "scores.csv").read_text().splitlines())
    assert (scored["truth"], scored["truth_convention"]) == (
        "p1_seg.nii.gz",
        "1=core,2=edema,3=ignore",
    )


@pytest.mark.parametrize(
    "content",
    [
        "case,patient,flair,truth\nZoë Ⅳ,z,d/f.nii,d/s.nii\n".encode(),
        "Case;Patient;FLAIR;Ground truth\r\n\r\nZoë Ⅳ ;z; d\\f.nii;d\\s.nii\r\n;;;\r\n".encode(
            "utf-8-sig"
        ),
        "Our FLAIR study\nID\tSubject\tage\tflair_path\tT2\tseg\n"
        "Zoë Ⅳ\tz\t50\td/f.nii\tNA\td/s.nii".encode("utf-16"),
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, content):
    touch(tmp_path, "d/f.nii", "d/s.nii")
    (tmp_path / "t.csv").write_bytes(content)
    (case,) = fuzzyseg.find_cases(tmp_path / "t.csv")
    assert (case.case_id, case.patient, case.question) == ("Zoë Ⅳ", "z", None)
    assert (case.images["flair"].path, case.truth.path) == (
        tmp_path / "d/f.nii",
        tmp_path / "d/s.nii",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("case,age\na,1", "a column headed flair"),
        ("case,flair\na,f.nii\nA,g.nii", "line 3: The case 'A' is listed twice"),
        ("case,flair\n../a,f.nii", "cannot name a case"),
        ("case,flair,mystery\na,f.nii,g.nii", "'mystery' names images"),
        ("case,flair,t2f\na,f.nii,g.nii", "two columns for 'flair'"),
        ("case,flair,convention\na,f.nii,brats", "no convention 'brats'"),
        ("case,flair,table_version\na,f.nii,3", "newer fuzzyseg"),
    ],
)
def test_bad_tables(tmp_path, text, cause):
    touch(tmp_path, "f.nii", "g.nii")
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        fuzzyseg.find_cases(tmp_path / "t.csv")


def test_a_missing_file_costs_only_its_own_case(tmp_path):
    touch(tmp_path, "f.nii")
    (tmp_path / "t.csv").write_text("case,flair\na,gone.nii\nb,f.nii")
    questions = [case.question for case in fuzzyseg.find_cases(tmp_path / "t.csv")]
    assert questions == ["flair: gone.nii does not exist.", None]


def test_a_case_can_be_stated_outright(tmp_path, small, command):
    folder = write_case(
        tmp_path / "p", small[0], pattern="{name}.nii", names={"flair": "t1", "t1": "x"}
    )
    status, out, _ = command(
        "segment", "--flair", folder / "t1.nii", "--t1", folder / "x.nii", "-o", tmp_path / "a.nii"
    )
    assert (status, "FLAIR: t1.nii\n  T1: x.nii\n" in out) == (0, True)
    assert list(fuzzyseg.load(folder, flair="t1.nii", t2="none").sequences) == ["flair", "t1ce"]
    with pytest.raises(InputError, match="two things"):
        fuzzyseg.load(flair=folder / "x.nii", t1=folder / "x.nii")


@pytest.mark.parametrize(
    ("cell", "day"),
    [
        *(
            (cell, "2021-06-20")
            for cell in ("20.06.2021", "2021-06-20T08:15:00", "6/20/21 8:15 AM")
        ),
        *((cell, "2021-06-20") for cell in ("20 Jun 2021", "20-Jun-21", '"June 20, 2021"')),
        *((cell, None) for cell in ("01/02/2021", "44367")),
    ],
)
def test_a_date_is_read_only_if_it_has_one_meaning(case_folder, tmp_path, cell, day):
    (tmp_path / "t.csv").write_text(f"date,flair\n{cell},{next(case_folder.glob('*flair*'))}\n")
    (case,) = fuzzyseg.find_cases(tmp_path / "t.csv")
    assert (case.date and str(case.date.date()), bool(case.date_fault)) == (day, day is None)
