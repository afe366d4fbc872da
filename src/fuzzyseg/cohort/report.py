"""A batch's self-contained HTML page."""

import base64
import copy
import hashlib
import json
import platform
from collections import Counter
from collections.abc import Iterator
from importlib.metadata import version
from importlib.resources import files
from pathlib import PurePosixPath
from typing import Any

from fuzzyseg.cohort.folder import BatchFolder
from fuzzyseg.cohort.stored_case import Record
from fuzzyseg.cohort.summary import ByCase, collect, estimate, paired_tests
from fuzzyseg.cohort.tables import CaseState, Row, plan_name
from fuzzyseg.core.colors import TRUTH_COLOR
from fuzzyseg.core.tissues import REGIONS, Tissue
from fuzzyseg.figures import charts, pages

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


def page(folder: BatchFolder, states: list[CaseState]) -> str:
    shows_patients = folder.index().get("pictures", True)
    listed = [(state, *pair) for state in states for pair in state.listed().items()]
    done, failures = [each for each in listed if each[2].rows], dict[str, dict[str, None]]()
    for state, _, record in listed:
        if record.failure and not state.has_gone:
            failures.setdefault(state.case.name, {})[record.failure] = None
    titles = _titles(done)
    by_case = [
        (state, record, list(state.rows(titles[method, plan_name(record.plan)], record)))
        for state, method, record in done
    ]
    rows = [row for state, _, own in by_case if not state.has_gone for row in own]
    tables = {score: collect(rows, score) for score in _COLUMNS}
    dice, cases = tables["dice"], [_case_row(*each, shows_patients) for each in by_case]
    script = files("fuzzyseg.cohort").joinpath("report.js").read_text("utf-8")
    return pages.rendered(
        "fuzzyseg.cohort",
        "report.html.jinja",
        count=len({state.case.key for state, _, _ in listed if not state.has_gone}),
        scored=len({row["case"] for row in rows if "dice" in row}),
        has_expected=any(row.get("expected_dice") for row in rows),
        has_locations=any(each.get("location") for each in cases),
        failures=failures,
        columns=_COLUMNS.values(),
        summary=list(_summary(rows, tables)) if dice else [],
        plots={
            region: pages.data_uri(charts.box_plot(_lists(methods), f"{region} Dice"))
            for region, methods in dice.items()
        },
        volumes=list(_volume_charts(rows)),
        tests=[test for region, methods in dice.items() for test in paired_tests(region, methods)],
        examples=list(_examples(cases, dice.get("WT", {}))),
        cases=cases,
        regions=[region for region in REGIONS if any(region in each["sizes"] for each in cases)],
        shows_patients=shows_patients,
        key={each.title: each.color for each in _KEY} | {"ground truth": TRUTH_COLOR},
        plans=_plans(done),
        versions={"Python": platform.python_version()}
        | {name: version(name) for name in _PACKAGES},
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _titles(done: list[tuple[CaseState, str, Record]]) -> dict[tuple[str, str], str]:
    """One method that was run in several ways counts as several."""
    pairs = dict.fromkeys((method, plan_name(record.plan)) for _, method, record in done)
    ways = Counter(method for method, _ in pairs)
    return {(name, plan): f"{name} ({plan})" if ways[name] > 1 else name for name, plan in pairs}


def _case_row(state: CaseState, record: Record, rows: list[Row], shows_patients: bool) -> Row:
    first, picture = rows[0], state.case.thumbnail(record.method)
    column = next((name for name in _SIZES if name in first), None)
    unit, factor = _SIZES[column] if column else ("", 0)
    return {
        **first,
        "sizes": {row["region"]: row[column] * factor for row in rows if column},
        "note": state.review.note,
        "unit": unit,
        "picture": pages.data_uri(picture.read_bytes(), "jpeg")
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
            yield (
                f"{region} ({unit})",
                pages.data_uri(charts.histogram(sizes, f"{region} ({unit})")),
            )


def _examples(cases: list[dict[str, Any]], dice: dict[str, ByCase]) -> Iterator[dict[str, Any]]:
    by_name = {(each["method"], each["case"]): each for each in cases}
    for method, scores in dice.items():
        ranked = sorted(scores, key=scores.__getitem__)
        for rank, case_id in (("worst", ranked[0]), ("median", ranked[len(ranked) // 2])):
            if by_name[method, case_id]["picture"]:
                yield by_name[method, case_id] | {"rank": rank}


def _plans(
    done: list[tuple[CaseState, str, Record]],
) -> list[tuple[str, str]]:
    """Each distinct one, less a model's folders and the case that any clicks were made on."""
    plans = {(method, plan_name(each.plan)): each.plan for _, method, each in done if each.plan}
    shown = []
    for (method, name), plan in copy.deepcopy(plans).items():
        recipe = plan.get("recipe", {})
        if "model" in (settings := recipe.get("settings", {})):
            settings["model"] = PurePosixPath(settings["model"]).name
        (recipe.get("this_case_only") or {}).pop("case_id", None)
        shown.append((f"{method}: {name}", json.dumps(plan, indent=2)))
    return shown


def _lists(methods: dict[str, ByCase]) -> dict[str, list[float]]:
    return {name: list(by_case.values()) for name, by_case in methods.items()}
