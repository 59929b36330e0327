"""How long a filter takes over many images with fields, beside one query in plain SQLite.

python -m benchmarks.filters [IMAGES]
"""

import sqlite3
import statistics
import sys
import tempfile
import time
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import numpy as np

from fewshot_studio import Project
from fewshot_studio.images import Source
from fewshot_studio.images.capture import Capture
from fewshot_studio.labelling.counts import set_counts
from fewshot_studio.labelling.decisions import Decision, Verb
from fewshot_studio.labelling.units import units_of
from fewshot_studio.project.insight.suggestions import Outlook
from fewshot_studio.project.views import browse
from fewshot_studio.store.files import NewImage

SEARCHES = {
    "not class:empty site:S7 is:night is:new": "Most confident",
    "not class:empty is:night": "By taken",
    "taken:2024-02-01..2024-06-30 part:>5000 not tag:blurred": "By site",
    "img_12": "File name",
    "camera:Trap* month:2024-05": "By folder",
    "folder2:card*": "By camera",
    "serial:>=sn-5": "By serial",
    "serial:sn-123456": "File name",
    "note:collar count:>1": "By count",
    "": "By part",
}


def milliseconds(work):
    start = time.process_time()
    work()
    return 1000 * (time.process_time() - start)


def make(path, count):
    """The files' capture times and cameras, three columns of a table, a tag, notes and counts."""
    ids, start, numbers = np.arange(1, count + 1), datetime(2024, 1, 1, 9), range(count)
    with Project.create(path, encoder=None, keep_backups=False) as project:
        store = project.store
        paths = [path.parent / f"card {n // 5000}" / f"IMG_{n % 5000}.jpg" for n in numbers]
        root = store.files.roots.ensure(path.parent, whole=False)
        store.files.add([NewImage(Source(each), root, None) for each in paths])
        times = (start + timedelta(seconds=n % 5000 // 3 * 9973 + n // 5000) for n in numbers)
        store.captures.add({n: Capture(t, f"Trap {n // 50_000}") for n, t in enumerate(times, 1)})
        with store.history.edit("Import") as edit:
            store.fields.set(edit, "site", ids, [f"S{n // 20_000}" for n in numbers])
            store.fields.set(edit, "part", ids, [n // 4 for n in numbers])
            store.fields.set(edit, "serial", ids, [f"SN-{n * 7919 % count}" for n in numbers])
            store.tags.set(edit, "blurred", ids[::9], True)
            store.notes.set_texts(edit, ids[::5], [f"Collar {n} is visible" for n in ids[::5]])
            set_counts(store, edit, ids[::2], ids[::2] % 7)
        project.decide(Decision(Verb.NAME, ids[::2], "empty"))


def plain_sqlite(count):
    plain = sqlite3.connect(":memory:")
    plain.execute("CREATE TABLE images (class, hour)")
    plain.executemany("INSERT INTO images VALUES (?, ?)", ((n % 2, n % 24) for n in range(count)))
    query = "SELECT rowid FROM images WHERE class AND hour NOT BETWEEN 6 AND 19 ORDER BY hour"
    return milliseconds(lambda: plain.execute(query).fetchall())


def measure(path):
    print("Search | order | found | first after opening, ms | after a label, ms")
    for line, order in SEARCHES.items():
        with Project.open(path, keep_backups=False) as project:
            view = browse.View("All images", None, line, order)
            outlook = Outlook.blank(project.store.catalog.size)
            arrange = partial(browse.arrange, project, view, outlook)
            first, later = milliseconds(arrange), []
            for image in range(2, 12, 2):
                project.decide(Decision(Verb.NAME, [image], order))
                later.append(milliseconds(arrange))
            again = statistics.median(later)
            print(f"{line} | {order} | {len(arrange()[0]):,} | {first:.0f} | {again:.0f}")
    with Project.open(path, keep_backups=False) as project:
        print(f"Finding bursts: {milliseconds(lambda: project.set_units(gap=60)):.0f} ms")
        units_of(project.store)
        project.decide(Decision(Verb.NAME, [1], "fox"))
        print(f"Units after a label: {milliseconds(lambda: units_of(project.store)):.0f} ms")
        print(f"Plain SQLite, the second search: {plain_sqlite(len(outlook.best)):.0f} ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        make(file := Path(scratch, "p.fewshot"), int(sys.argv[1]) if sys.argv[1:] else 1_000_000)
        measure(file)
