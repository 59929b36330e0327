"""`fewshot-studio sort` with five examples a class, beside logistic regression.

python -m benchmarks.sort_accuracy flowers aerial
"""

import csv
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import image_sets
from fewshot_studio import Project, cli
from fewshot_studio.methods.pool import Pool

DRAWS, EXAMPLES = 5, 5


def draw(name: str, seed: int, embedded: Path, scratch: Path) -> tuple[float, float]:
    """Each draw starts from a copy of one project with no labels, which spares embedding again."""
    truth, rng = image_sets.labelled(name), np.random.default_rng(seed)
    examples = []
    for each in sorted(set(truth.values())):
        (folder := scratch / "examples" / each).mkdir(parents=True)
        for path in rng.choice([p for p in truth if truth[p] == each], EXAMPLES, replace=False):
            examples.append(path)
            shutil.copy(path, folder)
    with Project.open(embedded, keep_backups=False) as project:
        project.save_copy(scratch / "draw.fewshot")
        paths, vectors = project.embeddings()
    arguments = [scratch / "examples", image_sets.folder(name), "--out", scratch / "out.csv"]
    assert not cli.run(["sort", *map(str, [*arguments, "--project", scratch / "draw.fewshot"])])
    with (scratch / "out.csv").open(encoding="utf-8", newline="") as file:
        sorted_as = {Path(row["path"]): row["label"] for row in csv.DictReader(file)}
    classes, given = np.array([truth[p] for p in paths]), np.array([p in examples for p in paths])
    features = Pool(vectors).normalise(vectors)
    peer = LogisticRegression(C=100, max_iter=1000).fit(features[given], classes[given])
    right = np.array([sorted_as[path] for path in paths]) == classes
    return right[~given].mean(), peer.score(features[~given], classes[~given])


def main() -> None:
    for name in sys.argv[1:] or image_sets.TEST_SETS:
        with tempfile.TemporaryDirectory() as folder:
            embedded = Path(folder, "embedded.fewshot")
            assert not cli.run(["embed", str(embedded), str(image_sets.folder(name))])
            scores = [draw(name, seed, embedded, Path(folder, str(seed))) for seed in range(DRAWS)]
        ours, peer = 100 * np.mean(scores, axis=0)
        print(f"{name:14} sort {ours:.1f}   logistic regression {peer:.1f}", flush=True)


if __name__ == "__main__":
    main()
