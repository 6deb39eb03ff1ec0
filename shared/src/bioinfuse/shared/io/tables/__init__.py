"""The reader of every tabular input: delimited text, workbooks, Parquet, Arrow, JSON, ARFF, SPSS, Stata, SAS.

`open_table` streams typed Arrow batches with source row numbers, and `read_table` collects them. Cells of
delimited text stay strings, because only the caller knows whether `007` is a number.
"""

from bioinfuse.shared.io.tables.header import HeaderlessNames, has_header_shape
from bioinfuse.shared.io.tables.reader import open_table, read_table
from bioinfuse.shared.io.tables.sources import Row
from bioinfuse.shared.io.tables.table import Role, Table, TableInfo, TableStream

__all__ = [
    "HeaderlessNames",
    "Role",
    "Row",
    "Table",
    "TableInfo",
    "TableStream",
    "has_header_shape",
    "open_table",
    "read_table",
]
