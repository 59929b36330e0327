"""Labels in and out, one format a file. Nothing here knows of projects."""

from fewshot_studio.exchange.records import ExportReport, Record, Status
from fewshot_studio.exchange.staging import check_new_file
from fewshot_studio.exchange.writing import FORMATS, write

__all__ = ["FORMATS", "ExportReport", "Record", "Status", "check_new_file", "write"]
