"""Labels in and out, one format a file. Nothing here knows of projects.

In: a file becomes a `Table`, `table_labels` gives its columns meaning, and `matching` ties its
rows to images. Out: a writer is given `Record`s.
"""

from fewshot_studio.exchange.folder_reading import NoClassesError, examples_in, read, read_examples
from fewshot_studio.exchange.job import WriteOptions
from fewshot_studio.exchange.matching import Match, Outcome, match_rows
from fewshot_studio.exchange.reading import LABEL_SUFFIXES
from fewshot_studio.exchange.records import ExportReport, Record, Status
from fewshot_studio.exchange.rows import NO_CLASS, ColumnError, LabelFile, ReadOptions, Row
from fewshot_studio.exchange.text import EncodingError
from fewshot_studio.exchange.writing import FORMATS, check_export, write

__all__ = [
    "FORMATS",
    "LABEL_SUFFIXES",
    "NO_CLASS",
    "ColumnError",
    "EncodingError",
    "ExportReport",
    "LabelFile",
    "Match",
    "NoClassesError",
    "Outcome",
    "ReadOptions",
    "Record",
    "Row",
    "Status",
    "WriteOptions",
    "check_export",
    "examples_in",
    "match_rows",
    "read",
    "read_examples",
    "write",
]
