"""Hugging Face `imagefolder`.

`datasets` guesses splits from words such as "test" in file and folder names, and reads the CSV
labels `007` and `NA` as a number and a gap. So files are numbered, and the metadata is JSON Lines.
"""

import json
from typing import Any

from fewshot_studio.exchange.bundle import data_set
from fewshot_studio.exchange.job import Job
from fewshot_studio.staging import open_text


def write(job: Job) -> None:
    with data_set(job) as bundle:
        lines = []
        for number, record in enumerate(job.each(), 1):
            if file := bundle.add(record, "train", f"{number:07}"):
                lines.append({"file_name": file.removeprefix("train/"), **record.columns()})
        if lines:
            with open_text(bundle.root / "train" / "metadata.jsonl") as metadata:
                metadata.writelines(f"{json.dumps(line)}\n" for line in _typed_first(lines))


def _typed_first(lines: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """`datasets` takes each column's type from the first lines, so one value of each leads."""
    leading = {
        next((n for n, line in enumerate(lines) if line[column] is not None), 0)
        for column in lines[0]
    }
    return [lines[n] for n in sorted(range(len(lines)), key=lambda n: n not in leading)]
