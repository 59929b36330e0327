"""What fine-tuning on a few labels gains over `auto`, and how long it takes.

python -m benchmarks.fine_tuning [SET] [--seed N] [--labels N] [--images N] [--encoder NAME]

It does what a user does, with the default settings: label, take the offer to fine-tune, and adopt
the result whether or not it won. Both scores are over the images that have no label.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from benchmarks import image_sets
from fewshot_studio import Project


def score(project: Project, truth: dict[Path, str]) -> tuple[float, float]:
    """Accuracy (%) over all images, and its mean over classes."""
    suggestions = dict(project.suggestions().items())
    right = np.array([each.label == truth[path] for path, each in suggestions.items()])
    classes = np.array([truth[path] for path in suggestions])
    return 100 * right.mean(), 100 * np.mean([right[classes == c].mean() for c in set(classes)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", nargs="?", default="tile-defects")
    parser.add_argument("--seed", type=int, default=1, help="chooses the labels")
    parser.add_argument("--labels", type=int, default=20, help="for each class")
    parser.add_argument("--images", type=int, help="score only this many")
    parser.add_argument("--encoder", default="dinov2-small")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--blocks", type=int)
    parser.add_argument("--flips", default="mirror")
    parser.add_argument("--keep", type=Path, help="save the project, with both embeddings, here")
    options = parser.parse_args()

    truth = image_sets.labelled(options.set)
    paths = list(truth)
    shuffled = [paths[n] for n in np.random.default_rng(options.seed).permutation(len(paths))]
    labels = {
        path: name
        for name in sorted(set(truth.values()))
        for path in [path for path in shuffled if truth[path] == name][: options.labels]
    }
    others = [path for path in shuffled if path not in labels][: options.images]
    with (
        tempfile.TemporaryDirectory() as scratch,
        Project.create(Path(scratch, "p.fewshot"), options.encoder, keep_backups=False) as project,
    ):
        project.label(labels)
        project.add_images(others)
        project.embed()
        before = score(project, truth)
        print(f"Poor: {project.assist.outlook().poor}. {project.training.offer()}", flush=True)
        started = time.monotonic(), time.process_time()
        run = project.training.challenge(
            steps=options.steps, blocks=options.blocks, flips=options.flips
        )
        run = project.training.resume(run.number)
        print(f"The studio switched by itself: {project.training.is_adopted(run)}", flush=True)
        wall, processor = time.monotonic() - started[0], time.process_time() - started[1]
        project.training.adopt(run.number)
        project.embed()
        after = score(project, truth)
        if options.keep:
            project.save_copy(options.keep)
    assert run.outcome
    print(f"{options.set}: {len(labels)} labels, scored on {len(others)} other images")
    for name, old, new in zip(("Accuracy", "Mean over classes"), before, after, strict=True):
        print(f"{name}: auto {old:.1f}, fine-tuned {new:.1f}, gain {new - old:+.1f}")
    print(f"Training and its test took {wall:.0f} s, and {processor:.0f} s of processor time")
    print("The run's own report:", *run.outcome.describe("fine-tune"))


if __name__ == "__main__":
    main()
