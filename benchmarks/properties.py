"""The Lab's default study with `conv4-omniglot`, inside its training domain and outside it.

python -m benchmarks.properties omniglot digits

`omniglot` is 50 of the test characters, and `digits` the built-in sample. For a folder of class
folders, use `fewshot-studio compare`.
"""

import argparse
from pathlib import Path

import numpy as np

from benchmarks import image_sets, omniglot
from fewshot_studio.images import Source
from fewshot_studio.lab import findings
from fewshot_studio.lab.families import HEADLINE
from fewshot_studio.lab.gallery import MOST_CLASSES, Gallery
from fewshot_studio.lab.report import write_report
from fewshot_studio.lab.study import run_study
from fewshot_studio.project.lab import sample_gallery

EPISODES = 30


def omniglot_gallery() -> Gallery:
    root = image_sets.folder("omniglot")
    names = np.random.default_rng(0).choice(omniglot.names("test"), MOST_CLASSES, replace=False)
    members = {
        name: [Source(p) for p in sorted((root / name).iterdir())] for name in names.tolist()
    }
    return Gallery.of("Omniglot's test characters", members, "conv4-omniglot")


def main() -> None:
    galleries = {"omniglot": omniglot_gallery, "digits": sample_gallery}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("images", nargs="+", choices=galleries)
    parser.add_argument("--out", type=Path, help="A folder for the reports.")
    arguments = parser.parse_args()
    for name in arguments.images:
        study = run_study(galleries[name](), HEADLINE, EPISODES)
        headings, rows = findings.table(study)
        print(name, findings.verdict(study), findings.caveats(study))
        for cells in [headings, *rows]:
            print("|", " | ".join(cells).replace("\n", " "), "|")
        for section in findings.sections(study):
            print(f"{section.title}: {section.found}", flush=True)
        if arguments.out:
            write_report(study, arguments.out / f"{name}.html")


if __name__ == "__main__":
    main()
