"""Seeded files for the benchmarks. Each starts from three columns like the course's, with continuous scores."""

import gzip
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv as arrow_csv
import pyarrow.parquet as parquet
from scipy.special import expit, softmax

Columns = dict[str, Any]
_SEXES = pa.array(["male", "female"])


def draw_scores(random: np.random.Generator, row_count: int, prevalence: float = 0.42) -> tuple[Any, Any]:
    """Return calibrated scores with AUC 0.92, and the actual classes."""
    y_true = random.random(row_count) < prevalence
    return expit(2 * (random.normal(size=row_count) + 2 * y_true) - 2 + np.log(prevalence / (1 - prevalence))), y_true


def make_course_columns(
    random: np.random.Generator, row_count: int, prevalence: float = 0.42, digits: int | None = None
) -> Columns:
    scores, y_true = draw_scores(random, row_count, prevalence)
    scores = scores.round(digits) if digits else scores
    return {".pred_female": scores, ".pred_class": _SEXES.take(1 * (scores >= 0.5)), "sex": _SEXES.take(1 * y_true)}


def _make_multiclass(random: np.random.Generator, row_count: int) -> Columns:
    class_codes = random.integers(0, 100, row_count)
    scores = softmax(3 * (random.normal(size=(row_count, 100)) + 3 * np.eye(100)[class_codes]), axis=1).round(6)
    return {"truth": pa.array([f"c{index}" for index in range(100)]).take(class_codes)} | {
        f"p_c{index}": scores[:, index] for index in range(100)
    }


def _make_models(random: np.random.Generator, row_count: int, models: int = 10) -> Columns:
    y_true = random.random(row_count) < 0.42
    return {"truth": 1 * y_true} | {
        f"m{index}": expit(random.normal(size=row_count) + (1 + index / models) * y_true - 1) for index in range(models)
    }


def _make_with_text(random: np.random.Generator, row_count: int) -> Columns:
    reviews = pa.array([f"review number {index} of a film that was neither short nor cheap" for index in range(1000)])
    return make_course_columns(random, row_count) | {"text": reviews.take(random.integers(0, 1000, row_count))}


def _make_features(random: np.random.Generator, row_count: int, columns: int) -> Columns:
    """Numbers, counts and categories, among which the actual classes have to be found."""
    colours = pa.array(["red", "green", "blue", "grey"])
    kinds = (
        lambda: random.normal(size=row_count).round(3),
        lambda: random.integers(0, 50, row_count),
        lambda: colours.take(random.integers(0, 4, row_count)),
    )
    return {f"x{index}": kinds[index % 3]() for index in range(columns)} | make_course_columns(random, row_count)


def _make_weighted(random: np.random.Generator, row_count: int) -> Columns:
    return make_course_columns(random, row_count) | {"sample_weight": random.lognormal(0, 0.5, row_count).round(3)}


def _make_with_ids(random: np.random.Generator, row_count: int) -> Columns:
    """About four rows to a patient."""
    patients = random.integers(0, 10**9, row_count // 4)
    return make_course_columns(random, row_count) | {
        "patient_id": pa.array([f"P{each}" for each in patients]).take(random.integers(0, row_count // 4, row_count))
    }


def _make_with_splits(random: np.random.Generator, row_count: int) -> Columns:
    return make_course_columns(random, row_count) | {
        "split": pa.array(["train", "validation", "test"]).take(random.integers(0, 3, row_count))
    }


KINDS: dict[str, Callable[[np.random.Generator, int], Columns]] = {
    "plain": make_course_columns,
    "gzip": make_course_columns,
    "semicolons": make_course_columns,
    "wide": lambda random, row_count: (
        make_course_columns(random, row_count)
        | {f"f{index}": random.integers(0, 1000, row_count) for index in range(200)}
    ),
    "ties": lambda random, row_count: make_course_columns(random, row_count, digits=2),
    "rare": lambda random, row_count: make_course_columns(random, row_count, prevalence=0.005),
    "classes": _make_multiclass,
    "models": _make_models,
    "30 models": partial(_make_models, models=30),
    "ids": _make_with_ids,
    "weights": _make_weighted,
    "splits": _make_with_splits,
    "parquet": make_course_columns,
    "750 features": partial(_make_features, columns=750),
    "1500 features": partial(_make_features, columns=1500),
    **dict.fromkeys(("text", "emoji", "line breaks", "short row"), _make_with_text),
    "groups": lambda random, row_count: (
        make_course_columns(random, row_count) | {"site": random.integers(0, 200, row_count)}
    ),
    "counts": lambda random, row_count: (
        make_course_columns(random, row_count) | {"n": random.integers(1, 2000, row_count)}
    ),
}


_SUFFIXES = {"gzip": ".csv.gz", "parquet": ".parquet"}


def _format_chunk(kind: str, header: bytes, body: bytes) -> bytes:
    """Return a chunk of a file, with the irregularity that `kind` names. Only the first chunk has a `header`."""
    review = b"review number 7 of a film that was neither short nor cheap"
    if kind == "semicolons":
        return header.replace(b",", b";") + body.replace(b",", b";").replace(b".", b",")
    if kind == "line breaks":
        body = body.replace(review, b'"a film\nthat was neither short,\nnor cheap"')
    if kind == "emoji" and header:
        body = body.replace(review, "a fine film 🎬".encode(), 1)
    if kind == "short row" and header:
        body = body.replace(b"," + review, b"", 1)
    return header + body


def write_input(directory: Path, kind: str, row_count: int) -> Path:
    """Write the file in chunks unless it exists, and return its path."""
    path = directory / f"{kind}-{row_count}{_SUFFIXES.get(kind, '.csv')}"
    if path.exists():
        return path
    random, temporary_path = np.random.default_rng(row_count), path.with_suffix(".part")
    if kind == "parquet":
        parquet.write_table(pa.table(make_course_columns(random, row_count)), temporary_path)
        return temporary_path.replace(path)
    with gzip.open(temporary_path, "wb", 1) if kind == "gzip" else temporary_path.open("wb") as out:
        for start in range(0, row_count, 200_000):
            table, sink = pa.table(KINDS[kind](random, min(200_000, row_count - start))), pa.BufferOutputStream()
            arrow_csv.write_csv(table, sink, arrow_csv.WriteOptions(include_header=False, quoting_style="none"))
            header = b"" if start else (",".join(table.column_names) + "\n").encode()
            out.write(_format_chunk(kind, header, sink.getvalue().to_pybytes()))
    return temporary_path.replace(path)
