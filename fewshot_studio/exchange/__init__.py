"""Labels in and out, one format a file. Nothing here knows of projects."""

from fewshot_studio.exchange.matching import Match, Outcome, match_rows
from fewshot_studio.exchange.reading import LABEL_SUFFIXES, ReadOptions, read
from fewshot_studio.exchange.records import ExportReport, Record, Status
from fewshot_studio.exchange.rows import LabelFile, Row
from fewshot_studio.exchange.table import ColumnError
from fewshot_studio.exchange.text import EncodingError
from fewshot_studio.exchange.writing import FORMATS, check_export, write
from fewshot_studio.staging import check_new_file

__all__ = [
    "FORMATS",
    "LABEL_SUFFIXES",
    "ColumnError",
    "EncodingError",
    "ExportReport",
    "LabelFile",
    "Match",
    "Outcome",
    "ReadOptions",
    "Record",
    "Row",
    "Status",
    "check_export",
    "check_new_file",
    "match_rows",
    "read",
    "write",
]
