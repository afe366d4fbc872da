"""A batch's tables and its self-contained HTML page, written from all the records in its folder."""

import base64
import hashlib
import json
import platform
from collections.abc import Iterator
from importlib.metadata import version
from importlib.resources import files
from pathlib import Path, PurePosixPath
from typing import Any

import jinja2

from fuzzyseg.cohort.folder import CORRECTIONS, BatchFolder, Record
from fuzzyseg.cohort.review import read_review
from fuzzyseg.cohort.summary import ByCase, collect, estimate, paired_tests
from fuzzyseg.core.colors import TRUTH_COLOR
from fuzzyseg.core.errors import InputError
from fuzzyseg.core.tissues import REGIONS, Tissue
from fuzzyseg.figures import charts
from fuzzyseg.io.atomic import write_atomically
from fuzzyseg.io.tables import write_csv

_COLUMNS = {  # title and decimals
    "dice": ("Dice", 3),
    "lesion_dice": ("Lesion-wise Dice", 3),
    "hd95": ("HD95", 1),
    "sensitivity": ("Sensitivity", 3),
    "precision": ("Precision", 3),
    "seconds": ("Seconds", 2),
}
_SIZES = {"prediction_mm3": ("mL", 1e-3), "prediction_px": ("pixels", 1)}
_KEY = (Tissue.EDEMA, Tissue.CORE, Tissue.ENHANCING, Tissue.TUMOR)
_PACKAGES = ("fuzzyseg", "numpy", "numba", "scipy", "onnxruntime", "simpleitk", "nibabel")


def publish(folder: BatchFolder) -> list[Record]:
    """Runs that share the folder take turns, and each writes the others' rows too."""
    with folder.lock():
        records = folder.read_all()
        reviews = {name: read_review(folder, name) for name in {each.case_id for each in records}}
        rows = [
            row | {"status": reviews[record.case_id].status}
            for record in records
            for row in record.rows
        ]
        _write_table(folder.scores, rows, ("case", "method", "region"))
        lesions = [row for record in records for row in record.lesions]
        _write_table(folder.lesions, lesions, ("case", "method", "lesion"))
        write_atomically(folder.report, _page(folder, records, reviews).encode(errors="replace"))
    return records


def spare_name(table: Path) -> Path:
    """Where a table goes while another program, such as Excel, holds its own file."""
    return table.with_suffix(".new.csv")


def _write_table(path: Path, rows: list[dict[str, Any]], columns: tuple[str, ...]) -> None:
    try:
        write_csv(path, rows, columns)
    except InputError:
        write_csv(spare_name(path), rows, columns)
    else:
        spare_name(path).unlink(missing_ok=True)


def _page(folder: BatchFolder, records: list[Record], reviews: dict[str, Any]) -> str:
    shows_patients = folder.index().get("pictures", True)
    done = [record for record in records if record.rows]
    rows = [row for record in done for row in record.rows]
    tables = {score: collect(rows, score) for score in _COLUMNS}
    dice, failures = tables["dice"], dict[str, dict[str, None]]()
    for record in records:
        if record.failure:
            failures.setdefault(record.case_id, {})[record.failure] = None
    cases = [_case_row(folder, record, shows_patients) for record in done]
    script = files("fuzzyseg.cohort").joinpath("report.js").read_text("utf-8")
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("fuzzyseg.cohort", "."), autoescape=True
    )
    return templates.get_template("report.html.jinja").render(
        count=len(reviews),
        scored=len({row["case"] for row in rows if "dice" in row}),
        has_expected=any(row.get("expected_dice") for row in rows),
        failures=failures,
        columns=_COLUMNS.values(),
        summary=list(_summary(rows, tables)) if dice else [],
        plots={
            region: _uri(charts.box_plot(_lists(methods), f"{region} Dice"))
            for region, methods in dice.items()
        },
        volumes=list(_volume_charts(rows)),
        tests=[test for region, methods in dice.items() for test in paired_tests(region, methods)],
        examples=list(_examples(cases, dice.get("WT", {}))),
        cases=cases,
        reviews=reviews,
        regions=[region for region in REGIONS if any(row["region"] == region for row in rows)],
        shows_patients=shows_patients,
        key={each.title: each.color for each in _KEY} | {"ground truth": TRUTH_COLOR},
        plans=_plans(done),
        versions={"Python": platform.python_version()}
        | {name: version(name) for name in _PACKAGES},
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _case_row(folder: BatchFolder, record: Record, shows_patients: bool) -> dict[str, Any]:
    first, picture = record.rows[0], folder.thumbnail(record.method, record.case_id)
    column = next((name for name in _SIZES if name in first), None)
    unit, factor = _SIZES[column] if column else ("", 0)
    return {
        **first,
        "sizes": {row["region"]: row[column] * factor for row in record.rows if column},
        "unit": unit,
        "picture": _uri(picture.read_bytes(), "jpeg")
        if shows_patients and picture.exists()
        else "",
    }


def _summary(
    rows: list[dict[str, Any]], tables: dict[str, dict[str, dict[str, ByCase]]]
) -> Iterator[dict[str, Any]]:
    pairs = dict.fromkeys((row["region"], row["method"]) for row in rows)
    for region, method in sorted(pairs, key=lambda pair: list(REGIONS).index(pair[0])):
        values = [list(table.get(region, {}).get(method, {}).values()) for table in tables.values()]
        cells = [estimate(each) if each else None for each in values]
        yield {"region": region, "method": method, "scored": len(values[0]), "cells": cells}


def _volume_charts(rows: list[dict[str, Any]]) -> Iterator[tuple[str, str]]:
    for column, (unit, factor) in _SIZES.items():
        for region, methods in collect(rows, column).items():
            sizes = {name: [v * factor for v in each] for name, each in _lists(methods).items()}
            yield f"{region} ({unit})", _uri(charts.histogram(sizes, f"{region} ({unit})"))


def _examples(cases: list[dict[str, Any]], dice: dict[str, ByCase]) -> Iterator[dict[str, Any]]:
    by_name = {(each["method"], each["case"]): each for each in cases}
    for method, scores in dice.items():
        ranked = sorted(scores, key=scores.__getitem__)
        for rank, case_id in (("worst", ranked[0]), ("median", ranked[len(ranked) // 2])):
            if by_name[method, case_id]["picture"]:
                yield by_name[method, case_id] | {"rank": rank}


def _plans(records: list[Record]) -> list[tuple[str, str]]:
    """Each distinct one. A model is named without its folders, which can name a person."""
    plans = {}
    for record in records:
        if (
            record.method != CORRECTIONS
            and (key := (record.method, repr(record.plan))) not in plans
        ):
            plan = json.loads(json.dumps(record.plan))
            if "model" in (settings := plan.get("recipe", {}).get("settings", {})):
                settings["model"] = PurePosixPath(settings["model"]).name
            plans[key] = record.method, json.dumps(plan, indent=2)
    return list(plans.values())


def _lists(methods: dict[str, ByCase]) -> dict[str, list[float]]:
    return {name: list(by_case.values()) for name, by_case in methods.items()}


def _uri(content: bytes, kind: str = "png") -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
