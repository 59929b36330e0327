"""The Lab's prepared episodes, on more draws than the Lab makes and on other ones.

python -m benchmarks.prepared_episodes [--draws N]
"""

import argparse

from fewshot_studio.lab.bench import Bench
from fewshot_studio.lab.prepared import PREPARED, run_trial
from fewshot_studio.project.lab import sample_gallery


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=60)
    draws, gallery = parser.parse_args().draws, sample_gallery()
    for title, prepared in PREPARED.items():
        trial = run_trial(Bench(gallery, prepared.scrambled), title, draws, seed=1)
        gap = f"{100 * trial.gap.value:.1f} ± {100 * trial.gap.interval:.1f}"
        print(f"{title}: {trial.finding} Gap: {gap} points.", flush=True)


if __name__ == "__main__":
    main()
