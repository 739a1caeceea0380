"""The header and rows of a table file, whatever saved it. Nothing here knows what they mean."""

from pathlib import Path

from vqakit.data.rows.delimited import read_delimited
from vqakit.data.rows.records import read_json, read_json_lines
from vqakit.data.rows.table import Cell, Embedded, HeaderTest, Table, cell_text, column_key
from vqakit.errors import VqaError

__all__ = ["TABLE_SUFFIXES", "Cell", "Embedded", "Table", "cell_text", "column_key", "read_tables"]

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xlsm", ".json", ".jsonl", ".ndjson", ".parquet")


def read_tables(path: Path, is_header: HeaderTest) -> list[Table]:
    """One table, or one for each sheet of a workbook that has the header.

    `is_header` tells the header from a title above it. If no row passes, the likeliest is taken,
    so the caller can say which column is missing.
    """
    match path.suffix.lower():
        case ".csv" | ".tsv" | ".tab" | ".txt":
            return [read_delimited(path, is_header)]
        case ".json":
            return [read_json(path)]
        case ".jsonl" | ".ndjson":
            return [read_json_lines(path)]
        case ".xlsx" | ".xlsm":
            from vqakit.data.rows.workbook import read_workbook

            return read_workbook(path, is_header)
        case ".parquet":
            from vqakit.data.rows.parquet import read_parquet

            return [read_parquet(path)]
    raise VqaError(f"{path} is not a table that can be read. Save it as .csv or .xlsx.")
