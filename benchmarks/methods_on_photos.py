"""Every method over DINOv2-small on the five test sets, with all their classes at once.

python -m benchmarks.methods_on_photos
"""

import argparse

import numpy as np

from benchmarks.image_sets import TEST_SETS
from benchmarks.photo_vectors import photo_vectors
from fewshot_studio.methods import METHODS, create_method
from fewshot_studio.methods.pool import Pool
from fewshot_studio.training.evaluation import Score, draw_episodes, evaluate

EPISODES = 100
QUERIES = 10


def scores(method: str, shots: int) -> list[Score]:
    results = []
    for data in map(photo_vectors, TEST_SETS):
        episodes = draw_episodes(data, len(data.members), shots, QUERIES, EPISODES)
        results.append(evaluate(create_method(method, "dinov2-small"), Pool(data.inputs), episodes))
    return results


def mean(results: list[Score]) -> Score:
    intervals = [result.interval for result in results]
    accuracy = np.mean([result.accuracy for result in results])
    return Score(float(accuracy), float(np.linalg.norm(intervals)) / len(results))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(METHODS))
    print(f"| Method | {' | '.join(TEST_SETS)} | Mean, 5 examples | Mean, 1 example |")
    print("|---" * (len(TEST_SETS) + 3) + "|")
    for method in parser.parse_args().methods:
        five, one = scores(method, 5), scores(method, 1)
        each = " | ".join(f"{100 * result.accuracy:.1f}" for result in five)
        print(f"| `{method}` | {each} | {mean(five)} | {mean(one)} |", flush=True)


if __name__ == "__main__":
    main()
