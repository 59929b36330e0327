"""Time and memory of each method on 100 classes of 200 examples, as ratios to `prototypical`.

python -m benchmarks.methods_at_scale [--encoder conv4-omniglot] [METHOD ...]

Each method runs in a process of its own, on one thread. It is fitted, then answers 5,000 queries.
The inputs are made up, since their values hardly change the cost.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np

from fewshot_studio.encoders import load_encoder
from fewshot_studio.methods import LEARNERS, create_method, encoder_for
from fewshot_studio.methods.pool import Pool

CLASSES, EXAMPLES, QUERIES = 100, 200, 5000


def measure(name: str, encoder: str) -> tuple[float, float, float]:
    """Processor seconds to fit and to predict, and the megabytes that they add to the peak."""
    import torch

    torch.set_num_threads(1)
    rng = np.random.default_rng(0)
    if encoder == "dinov2-small":
        centres = rng.standard_normal((CLASSES, 384), np.float32)
    else:
        blots = 255 * (rng.random((CLASSES, 7, 7, 1)) < 0.3).repeat(4, 1).repeat(4, 2)
        centres = load_encoder(encoder_for(name, encoder)).encode(blots.astype(np.uint8))
    count = CLASSES * EXAMPLES
    classes = np.arange(count + QUERIES) % CLASSES
    vectors = rng.standard_normal((len(classes), centres.shape[1]), np.float32)
    for number, centre in enumerate(centres):
        vectors[number::CLASSES] = centre + centres.std() * vectors[number::CLASSES]
    method, pool = create_method(name, encoder), Pool(vectors)
    before, start = _peak_megabytes(), time.process_time()
    method.fit(vectors[:count], classes[:count], pool)
    fitted = time.process_time()
    method.predict_proba(vectors[count:])
    return fitted - start, time.process_time() - fitted, _peak_megabytes() - before


def _peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("methods", nargs="*", default=list(LEARNERS))
    parser.add_argument("--encoder", default="dinov2-small")
    arguments = parser.parse_args()
    print("| Method | Fit (s) | Predict (s) | Times prototypes | Added memory (MB) |")
    print("|---" * 5 + "|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
        peer = 0.0
        for name in dict.fromkeys(["prototypical", *arguments.methods]):
            fit, predict, memory = processes.submit(measure, name, arguments.encoder).result()
            peer = peer or fit + predict
            ratio = (fit + predict) / peer
            print(f"| `{name}` | {fit:.2f} | {predict:.2f} | {ratio:.0f} | {memory:.0f} |")


if __name__ == "__main__":
    main()
