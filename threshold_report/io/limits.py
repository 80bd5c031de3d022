"""Limits on the size of the input, each far above realistic use."""

from io import Reader
from typing import IO

from threshold_report.exceptions import InputError
from threshold_report.messages import mark_option

MAX_BYTES = 4 << 30
MAX_COLUMNS = 20_000
MAX_CLASSES = 1000
MAX_RAW_LABELS = 20 * MAX_CLASSES
MAX_GROUPS = 200
MAX_MODELS = 50
MAX_WEIGHT = 1e30  # sums of squared weights cannot overflow float64
MAX_TOTAL_COUNT = 10**15  # float64 represents every integer up to this


def check_size(byte_count: int) -> None:
    if byte_count > MAX_BYTES:
        raise InputError(
            f"The data ({byte_count:,} bytes or more) are larger than the limit of {MAX_BYTES / 2**30:g} GiB. "
            f"Export each distinct score and class once, with its frequency, and add {mark_option('count')}."
        )


def copy_within_limit(source: Reader[bytes], destination: IO[bytes]) -> None:
    while chunk := source.read(1 << 20):
        check_size(destination.tell() + len(chunk))
        destination.write(chunk)


def check_class_count(class_count: int) -> None:
    if class_count > MAX_CLASSES:
        raise InputError(f"The data have {class_count:,} classes, and the limit is {MAX_CLASSES:,}.")


def check_column_count(column_count: int) -> None:
    if column_count > MAX_COLUMNS:
        raise InputError(
            f"The table has {column_count:,} columns, and the limit is {MAX_COLUMNS:,}. "
            "Export one row per case, without the feature columns."
        )
