import csv
import json

import pytest

import fuzzyseg
from fuzzyseg import Hint, InputError, Recipe
from fuzzyseg.io.tables import read_classes, write_csv
from fuzzyseg.methods import METHODS

HEAD = '{"format": "fuzzyseg-recipe", "version": 1, "method": "fcm", '


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_recipes_survive_windows_editors(tmp_path, small, method, encoding):
    recipe = Recipe.of(method).with_choices(
        small[0], clusters=(2,), hints=[Hint(True, ((1, 2, 3),))]
    )
    path = tmp_path / "recipe.json"
    fuzzyseg.save_recipe(recipe, path)
    path.write_text(path.read_text(), encoding=encoding, newline="\r\n")
    assert fuzzyseg.load_recipe(path) == recipe


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"format": "fuzzyseg-recipe", "version": 99, "later": 1}', "newer fuzzyseg"),
        ("", "is empty"),
        ("{,}", "not valid JSON at line 1"),
        (HEAD + '"settings": {"m": NaN}}', "'m' should be a finite number"),
        ("[]", "must hold a JSON object"),
        ("{}", "not a fuzzyseg recipe"),
        (HEAD + '"settings": {"m": 1}}', "'m' should be greater than 1"),
        (HEAD + '"settings": {"m": "1,5"}}', "'m' should be a valid number"),
        (HEAD + '"settings": {"m": 2, "m": 3}}', "two different values"),
        (HEAD + '"settings": 4}', "'settings' must be"),
        (HEAD + '"clean": {}}', "no setting 'clean'"),
        (HEAD + '"settings": {"self": 1}}', "no setting 'self'"),
        (HEAD + '"sequences": ["flair", "flair"]}', "twice"),
    ],
)
def test_bad_recipes(tmp_path, text, cause):
    (tmp_path / "r.json").write_text(text)
    with pytest.raises(InputError, match=f"^r.json.*{cause}"):
        fuzzyseg.load_recipe(tmp_path / "r.json")


def test_a_short_recipe_takes_the_defaults(tmp_path):
    (tmp_path / "r.json").write_text(json.dumps(json.loads(HEAD + '"settings": {"m": 3}}')))
    assert fuzzyseg.load_recipe(tmp_path / "r.json") == Recipe.of("fcm", m=3)


@pytest.mark.parametrize(
    "content",
    [
        "case,class\n007,bénin\nZoë 2,malin\n".encode(),
        "Case;Class\r\n7;bénin\r\n\r\nzoë 2.JPG ; malin \r\n;\r\n".encode("utf-8-sig"),
        "case\tclass\r\n007\tbénin\r\nZoë 2\tmalin\r\n".encode("utf-16"),
        'sep=;\nOur study;;\n\nage;"class";id\n50;bénin;007\n61;malin;"Zoë 2"\n3;NA;x'.encode(
            "cp1252"
        ),
    ],
)
def test_class_tables_as_spreadsheets_save_them(tmp_path, content):
    (tmp_path / "t.csv").write_bytes(content)
    found = read_classes(tmp_path / "t.csv", "class", ["007", "Zoë 2", "x"])
    assert found == {"007": "bénin", "Zoë 2": "malin"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("case,grade\na,1", "headed 'class'"),
        ("case,class\nq,1", "names any case"),
        ("case,class\na,1\na,2", "line 3: a is both 1 and 2"),
    ],
)
def test_bad_class_tables(tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_classes(tmp_path / "t.csv", "class", ["a"])


def test_names_cannot_run_as_formulas(tmp_path):
    write_csv(
        tmp_path / "t.csv", [{"case": name, "x": -1.5, "y": None} for name in ("=1+1", "@a", "b,c")]
    )
    rows = list(csv.reader((tmp_path / "t.csv").read_text().splitlines()))
    assert rows[1:] == [["'=1+1", "-1.5", ""], ["'@a", "-1.5", ""], ["b,c", "-1.5", ""]]


def test_cases_of_one_name_go_by_their_files(tmp_path):
    (tmp_path / "t.csv").write_text("file,class\nY9.jpg,a\nY9.png,b\n")
    found = read_classes(tmp_path / "t.csv", "class", ["Y9_jpg", "Y9_png"], ["Y9.jpg", "Y9.png"])
    assert found == {"Y9_jpg": "a", "Y9_png": "b"}
