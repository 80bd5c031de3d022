"""A table backed by a DataFrame or by two arrays, so that they are validated as a file is."""

from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
lazy import pandas as pd

from threshold_report.exceptions import InputError
from threshold_report.io.csv_sniffer import deduplicate_names
from threshold_report.io.table import ColumnKind, Table
from threshold_report.messages import quote_all
from threshold_report.predictions import Ints

_SAMPLE_BLOCK_COUNT = 16
_MAX_BLOCK_ROWS = 200
_CONVERSION_ERRORS = (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OverflowError)


class MemoryTable(Table):
    line_label = "position"  # zero-based, as in `iloc`

    def __init__(self, columns: list[tuple[object, Any]]) -> None:
        """`columns` pairs each name with a pandas Series or an Arrow array, which is converted only if used."""
        if not columns or not len(columns[0][1]):
            raise InputError("The data have no rows.")
        super().__init__(deduplicate_names([str(name) for name, _ in columns]))
        self._source = {name: values for name, (_, values) in zip(self.names, columns, strict=True)}
        self.lines = range(len(columns[0][1]))
        self._sample_indexes = get_sample_indexes(len(self.lines), len(self.names))

    def _sample_column(self, name: str) -> tuple[str, ...]:
        values, indexes = self._source[name], self._sample_indexes
        if isinstance(values, pa.ChunkedArray):
            return tuple(cell for block in slice_rows(values, indexes) for cell in to_strings(block))
        return tuple(to_strings(to_arrow(values.take(indexes))))

    def _parse_columns(self, kinds: dict[str, ColumnKind]) -> tuple[dict[str, pa.ChunkedArray], range | Ints]:
        arrays = [to_arrow(self._source[name]) for name in kinds]
        with ThreadPoolExecutor() as executor:
            return dict(zip(kinds, executor.map(convert_column, arrays, kinds.values()), strict=True)), self.lines

    def read_extra_columns(self, names: list[str]) -> dict[str, pa.ChunkedArray]:
        return {name: pa.chunked_array([to_arrow(self._source[name])]) for name in names}


def get_sample_indexes(row_count: int, column_count: int) -> Ints:
    """Return row indexes in evenly spaced blocks, since tables may be sorted. Wider tables get smaller blocks."""
    block_rows = max(20, min(_MAX_BLOCK_ROWS, 20_000 // column_count))
    if row_count <= _SAMPLE_BLOCK_COUNT * block_rows:
        return np.arange(row_count)
    return (
        np.linspace(0, row_count - block_rows, _SAMPLE_BLOCK_COUNT).astype(int)[:, None] + np.arange(block_rows)
    ).ravel()


def slice_rows(data: Any, indexes: Ints) -> list[Any]:
    """Return a slice of the Arrow `data` for each run of `indexes`. Unlike `take`, this supports every type."""
    runs = np.split(indexes, np.flatnonzero(np.diff(indexes) != 1) + 1)
    return [data.slice(run[0], len(run)) for run in runs if len(run)]


def convert_column(column: pa.Array, kind: ColumnKind) -> pa.ChunkedArray:
    convert = {"labels": _to_labels, "numbers": _to_numbers, "texts": _to_numbers, "ids": _to_ids}[kind]
    return pa.chunked_array([convert(column)])


def wrap_frame(frame: Any) -> MemoryTable:
    """Return a table for `frame`: a pandas DataFrame, or any object with the Arrow stream interface."""
    if isinstance(frame, pd.DataFrame):
        index_names = [name for name in frame.index.names if name is not None and name not in frame.columns]
        return MemoryTable([*((name, frame.index.get_level_values(name)) for name in index_names), *frame.items()])
    if not hasattr(frame, "__arrow_c_stream__") or getattr(frame, "ndim", 2) == 1:
        raise InputError(
            f"The source must be a URL, a path, a DataFrame, or y_true with y_score; got {type(frame).__name__}."
        )
    try:
        table = pa.table(frame)
    except _CONVERSION_ERRORS as error:
        raise InputError(f"The {type(frame).__name__} cannot be converted to Arrow: {error}") from None
    return MemoryTable(list(zip(table.column_names, table.columns, strict=True)))


def wrap_arrays(y_true: Any, y_score: Any) -> MemoryTable:
    """Return a table for `y_true` and `y_score`, which holds scores, a score column per class, or predicted labels."""
    try:
        true_frame, score_frame = _to_frame(y_true), _to_frame(y_score)
    except ValueError, TypeError:
        raise InputError('y_true and y_score must be arrays. Pass options by keyword, as in truth="sex".') from None
    if true_frame.shape[1] > 1:
        raise InputError(f"y_true must be one-dimensional; got shape {true_frame.shape}.")
    if len(true_frame) != len(score_frame) or true_frame.empty:
        raise InputError(
            f"y_true has {len(true_frame):,} rows and y_score has {len(score_frame):,}. "
            "Their lengths must be equal and at least 1."
        )
    if _is_reordered(y_true, y_score):
        raise InputError(
            "y_true and y_score have the same index in a different order. To pair rows by index, pass "
            "y_score.loc[y_true.index]. To pair them by position, pass y_true.to_numpy()."
        )
    actual = true_frame.iloc[:, 0]
    first_column = score_frame.iloc[:, 0]
    if score_frame.shape[1] > 1:
        names = _name_class_columns(actual, list(score_frame.columns))
        return MemoryTable(
            [("y_true", actual), *zip(names, (column for _, column in score_frame.items()), strict=True)]
        )
    is_score = pd.api.types.is_float_dtype(first_column) and bool((first_column.to_numpy(float, na_value=0) % 1).any())
    return MemoryTable([("y_true", actual), ("y_prob" if is_score else "y_pred", first_column)])


def _to_frame(values: Any) -> Any:
    """Return `values` as a pandas DataFrame. `pd.DataFrame` alone would lose the column names of an Arrow table."""
    is_arrow_table = hasattr(values, "__arrow_c_stream__") and hasattr(values, "columns")
    return pd.DataFrame(pa.table(values).to_pandas() if is_arrow_table and not hasattr(values, "iloc") else values)


def _is_reordered(first: Any, second: Any) -> bool:
    """Return whether `first` and `second` are pandas objects whose indexes differ only in order."""
    if not all(isinstance(values, pd.Series | pd.DataFrame) for values in (first, second)):
        return False
    if first.index.nlevels != second.index.nlevels or first.index.equals(second.index):
        return False
    return bool(first.index.isin(second.index).all() and second.index.isin(first.index).all())


def _name_class_columns(actual: Any, columns: list[Any]) -> list[Any]:
    """Return names for the score `columns`, which schema inference then matches to classes as it does for a file."""
    labels = sorted(actual.dropna().unique().tolist(), key=lambda label: (isinstance(label, str), label))
    classes = [label for label in labels if label != -100 or 100 in labels]  # PyTorch's ignore_index
    if columns != list(range(len(columns))):
        is_named_by_class = set(classes) <= set(columns) or set(map(str, classes)) <= set(map(str, columns))
        return [f"p_{name}" for name in columns] if is_named_by_class else columns
    if len(classes) == len(columns):  # sorted, as in `predict_proba`
        return [f"p_{label}" for label in classes]
    if 0 in classes and set(classes) <= set(columns):  # the labels are column indexes, and some class is absent
        return [f"p_{index}" for index in columns]
    raise InputError(
        f"y_score has {len(columns)} columns, but y_true has {len(classes)} classes: {quote_all(classes)}. "
        "Pass a DataFrame whose columns are named after the classes."
    )


def _cast_string_views(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Cast string views, which Polars uses and few Arrow kernels support, to large strings."""
    if pa.types.is_dictionary(column.type) and pa.types.is_string_view(column.type.value_type):
        return column.cast(pa.dictionary(pa.int32(), pa.large_string()))
    return column.cast(pa.large_string()) if pa.types.is_string_view(column.type) else column


def to_arrow(values: Any) -> pa.Array:
    if isinstance(values, pa.ChunkedArray):
        return _cast_string_views(values).combine_chunks()
    if isinstance(values.dtype, pd.SparseDtype):
        values = pd.Series(np.asarray(values))
    try:
        column = pa.array(values, from_pandas=True)
    except _CONVERSION_ERRORS:  # mixed types, such as numbers and one mistyped string
        column = pa.array(values.map(str, na_action="ignore"), from_pandas=True)
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def to_strings(column: pa.Array | pa.ChunkedArray) -> list[str]:
    try:
        return ["" if value is None else str(value) for value in column.to_pylist()]
    except OverflowError, ValueError:  # Python has no such value, such as a date after the year 9999
        cells = (pa.repeat(scalar, 1) for scalar in column)
        return ["" if cell.null_count else cell.to_string(skip_new_lines=True)[1:-1] for cell in cells]


def _to_labels(column: pa.Array) -> pa.Array:
    if pa.types.is_nested(column.type) or pa.types.is_null(column.type):
        column = pa.array(to_strings(column))
    encoded = column.dictionary_encode()
    names = [*to_strings(encoded.dictionary), ""]  # the last is for missing values
    return pa.DictionaryArray.from_arrays(encoded.indices.cast(pa.int32()).fill_null(len(names) - 1), names)


def _to_ids(column: pa.Array) -> pa.Array:
    if pa.types.is_integer(column.type) and not column.null_count:
        return column
    try:
        return column.cast(pa.large_string()).fill_null("")
    except _CONVERSION_ERRORS:
        return pa.array(to_strings(column))


def _to_numbers(column: pa.Array) -> pa.Array:
    data_type = column.type
    if pa.types.is_dictionary(data_type):
        return _to_numbers(column.dictionary_decode())
    if pa.types.is_float16(data_type):  # NumPy prints the shortest decimal of a float16, and Arrow does not
        values, codes = np.unique(column.to_numpy(zero_copy_only=False), return_inverse=True)
        return pa.array(values.astype(str).astype(float)[codes])
    if pa.types.is_float32(data_type) or pa.types.is_decimal(data_type):
        # Cast through text: float32 0.7 widens to 0.699999988, which is below a threshold of 0.7.
        return column.cast(pa.string()).cast(pa.float64())
    if pa.types.is_floating(data_type) or pa.types.is_integer(data_type) or pa.types.is_boolean(data_type):
        # Copy, so that mutating the caller's array cannot change the report.
        return pa.array(np.array(column.to_numpy(zero_copy_only=False), float))
    is_list = isinstance(data_type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
    if is_list and pa.types.is_floating(data_type.value_type):  # format as in a CSV cell
        lists = column.cast(pa.list_(data_type.value_type))
        offsets = np.append(0, lists.value_lengths().fill_null(0).to_numpy().cumsum())
        texts = _to_numbers(lists.flatten()).cast(pa.string())
        items = pc.binary_join(pa.ListArray.from_arrays(offsets, texts, mask=lists.is_null()), " ")
        return pc.binary_join_element_wise("[", items, "]", "").fill_null("")
    return pa.array(to_strings(column))
