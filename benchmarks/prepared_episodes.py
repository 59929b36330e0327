"""The Lab's prepared episodes, on more draws than the Lab makes and on other ones.

python -m benchmarks.prepared_episodes [--draws N] [--only WORD]
"""

import argparse

from fewshot_studio.lab.bench import Bench
from fewshot_studio.lab.prepared import PREPARED, run_trial
from fewshot_studio.project.lab import sample_gallery


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=40)
    parser.add_argument("--only", default="", help="a word of the episodes' titles")
    options, gallery = parser.parse_args(), sample_gallery()
    for title in (title for title in PREPARED if options.only in title):
        trial = run_trial(Bench(gallery, PREPARED[title].scrambled), title, options.draws, seed=1)
        gap = f"{100 * trial.gap.value:.1f} ± {100 * trial.gap.interval:.1f}"
        print(f"{title}: {trial.finding} Gap: {gap} points.", flush=True)


if __name__ == "__main__":
    main()
