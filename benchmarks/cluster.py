"""A cluster on this machine that loses a worker half-way, beside a local run.

python -m benchmarks.cluster
"""

import os
import signal
import tempfile
import time
from pathlib import Path

import numpy as np
from distributed import LocalCluster

from benchmarks import image_sets
from fewshot_studio import Project
from fewshot_studio.progress import Progress


def main() -> None:
    paths = list(image_sets.labelled("aerial"))[::2]
    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
        ) as cluster,
    ):
        victims, found = [cluster.workers[0].pid], []

        def kill_half_way(progress: Progress) -> None:
            if progress.stage == "Embedding" and progress.done > len(paths) * 0.4 and victims:
                os.kill(victims.pop(), signal.SIGKILL)
                print(f"Killed a worker after {progress.done} of {len(paths)} images")

        for name, scheduler in (("cluster", cluster.scheduler_address), ("local", None)):
            with Project.create(Path(scratch, name), keep_backups=False) as project:
                project.add_images(paths)
                started = time.perf_counter()
                project.embed(kill_half_way, scheduler=scheduler)
                print(f"{name}: {time.perf_counter() - started:.1f} s")
                found.append(project.embeddings())
    (their_paths, theirs), (our_paths, ours) = found
    assert their_paths == our_paths == paths
    print(f"The largest difference between their vectors is {np.abs(theirs - ours).max()}")


if __name__ == "__main__":
    main()
