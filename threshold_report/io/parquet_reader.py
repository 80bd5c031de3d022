"""A table backed by a Parquet file. Only the columns in use are loaded in full."""

from collections.abc import Iterator
from contextlib import contextmanager

import pyarrow as pa
lazy from pyarrow import parquet

from threshold_report.exceptions import InputError
from threshold_report.io import limits
from threshold_report.io.csv_sniffer import deduplicate_names
from threshold_report.io.dataframe import convert_column, get_sample_indexes, slice_rows, to_arrow, to_strings
from threshold_report.io.source import ByteBuffer, release_pages
from threshold_report.io.table import ColumnKind, Table
from threshold_report.predictions import Ints


class ParquetTable(Table):
    line_label = "position"  # zero-based, as in `iloc`

    def __init__(self, data: ByteBuffer) -> None:
        # Arrow's threads are disabled: one that still holds a Python buffer at exit aborts the process.
        with _translate_arrow_errors():
            self._data = data
            self._file = parquet.ParquetFile(pa.BufferReader(pa.py_buffer(data)), pre_buffer=False)
            metadata = self._file.metadata
            uncompressed_bytes = sum(
                metadata.row_group(index).total_byte_size for index in range(metadata.num_row_groups)
            )
        limits.check_size(
            max(uncompressed_bytes, 16 * metadata.num_rows)
        )  # repeated values take almost no bytes in the file
        if not metadata.num_rows:
            raise InputError("The file has no rows.")
        self._stored_names = self._file.schema_arrow.names
        super().__init__(deduplicate_names(self._stored_names))
        self.lines = range(metadata.num_rows)
        self._sample = self._read_sample().rename_columns(self.names)

    def _read_sample(self) -> pa.Table:
        indexes = get_sample_indexes(len(self.lines), len(self.names))
        batches = []
        start = 0
        with _translate_arrow_errors():
            for batch in self._file.iter_batches(max(1000, 1_000_000 // len(self.names)), use_threads=False):
                if blocks := slice_rows(batch, indexes[(indexes >= start) & (indexes < start + len(batch))] - start):
                    batches.append(pa.concat_batches(blocks))  # copies, so that `batch` is released
                start += len(batch)
        release_pages(self._data)
        return pa.Table.from_batches(batches)

    def _sample_column(self, name: str) -> tuple[str, ...]:
        return tuple(to_strings(self._sample[name]))

    def _read_column(self, name: str) -> pa.ChunkedArray:
        index = self.names.index(name)
        stored_name = self._stored_names[index]
        with _translate_arrow_errors():
            table = self._file.read([stored_name], use_threads=False)  # every column of that name
        occurrence = self._stored_names[:index].count(stored_name)
        return table.column(table.schema.get_all_field_indices(stored_name)[occurrence])

    def _parse_columns(self, kinds: dict[str, ColumnKind]) -> tuple[dict[str, pa.ChunkedArray], range | Ints]:
        columns = {name: convert_column(to_arrow(self._read_column(name)), kind) for name, kind in kinds.items()}
        return columns, self.lines

    def read_extra_columns(self, names: list[str]) -> dict[str, pa.ChunkedArray]:
        return {name: pa.chunked_array([to_arrow(self._read_column(name))]) for name in names}


@contextmanager
def _translate_arrow_errors() -> Iterator[None]:
    try:
        yield
    except pa.ArrowInvalid, pa.ArrowNotImplementedError, OSError:
        raise InputError("The Parquet file is truncated or corrupt.") from None
