"""Files to embeddings, beside other ways of getting them.

python -m benchmarks.embedding speed [--encoder siglip-base] [--peers transformers] [--small-only]
python -m benchmarks.embedding accuracy

On a busy machine, run `speed` on one core (`taskset -c 0`) and read the processor time.

On a CPU, more speed needs fewer tokens, which cost accuracy:

- Merging alike patches saves 30%, and cost over a point on `aerial` and `coffee-leaf`.
- An input of 196 pixels saves 27%. With five examples a class, on half of each test set, it cost
  0.4 points in the mean and 1.0 on `aerial`. Every project would have to be embedded again.

On an H100 the network alone takes 5,500 images a second. Small photos are held up by Python's
lock: adding them and decoding them each reach about 1,200 a second, with 4 threads or 16. Larger
batches gain at most a third of the second half. Large photos gain from every thread. The GPU's
figures were taken with DINOv2-small's weights rounded to eight bits.
"""

import argparse
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmarks import embedding_peers as peers
from benchmarks import image_sets
from fewshot_studio import Project, encoders
from fewshot_studio.encoders.model_folder import ModelFolder
from fewshot_studio.encoders.registry import model_folder
from fewshot_studio.images import Source, load_image
from fewshot_studio.locations import cache_folder
from fewshot_studio.methods import create_method
from fewshot_studio.methods.pool import Pool

PEERS = {
    "transformers": peers.transformers,
    "onnxruntime": peers.onnx_runtime,
    "openvino": peers.openvino,
}


def ours(encoder: str) -> peers.Embed:
    """The whole way: a new project, hashing, embedding and committing."""

    def embed(paths: Sequence[Path]) -> np.ndarray:
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "timed.fewshot")
            with Project.create(file, encoder, keep_backups=False) as project:
                project.add_images(paths)
                project.embed()
                return project.embeddings()[1]

    return embed


def large_photos(count: int) -> list[Path]:
    """12-megapixel JPEGs: enlarged flowers, with grain that gives them a camera's file size."""
    folder, rng = cache_folder("image-sets") / "12-megapixel", np.random.default_rng(0)
    folder.mkdir(exist_ok=True)
    made = [folder / f"{number}.jpg" for number in range(count)]
    grain = rng.normal(0, 5, (3000, 4000, 1)).astype(np.int16)
    for path, source in zip(made, image_sets.labelled("flowers"), strict=False):
        if not path.exists():
            pixels = np.asarray(Image.open(source).convert("RGB").resize((4000, 3000)))
            Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8)).save(path, quality=92)
    return made


def _clocks() -> np.ndarray:
    return np.array([time.perf_counter(), time.process_time()])


def speed(encoder: str, chosen: list[str], rounds: int, count: int, small_only: bool) -> None:
    repository = encoders.ENCODERS[encoder].repository
    ways = {name: PEERS[name](repository) for name in chosen} | {"ours": ours(encoder)}
    runtime = encoders.load_encoder(encoder).runtime
    sets = {"Small photos": list(image_sets.labelled("flowers"))[:: max(800 // count, 1)][:count]}
    if not small_only:
        sets["12 megapixels"] = large_photos(count // 3)
    for title, paths in sets.items():
        seconds: dict[str, list[np.ndarray]] = {name: [] for name in ways}
        for embed in ways.values():
            embed(paths[: peers.BATCH])
        for _ in range(rounds):
            for name, embed in ways.items():
                started = _clocks()
                embed(paths)
                seconds[name].append(_clocks() - started)
        print(f"{title}, median of {rounds} rounds of {len(paths)}; ours is {runtime}")
        for name, each in seconds.items():
            rate, by_processor = len(paths) / np.median(each, axis=0)
            ratios = np.median(np.divide(seconds[chosen[0]], each), axis=0)
            print(
                f"  {name:14}{rate:6.1f} images/s, {ratios[0]:.2f} x {chosen[0]}; "
                f"by processor time {by_processor:.1f}/s, {ratios[1]:.2f} x"
            )
    if "on CPU" not in runtime:
        return
    limit = peers.matrix_limit(torch.bfloat16 if "bfloat16" in runtime else torch.float32)
    print(f"Matrix limit: {limit / 1e9:.0f} GFLOP/s, {limit / peers.operations(repository):.1f}/s")


def few_shot_accuracy(vectors: np.ndarray, classes: np.ndarray, examples=None) -> float:
    """Prototypes from 5 examples a class, over the same 200 draws for every caller."""
    rng, pool, scores = np.random.default_rng(0), Pool(vectors), []
    examples = vectors if examples is None else examples
    members = [np.flatnonzero(classes == each) for each in range(classes.max() + 1)]
    for _ in range(200):
        rows = np.concatenate([rng.choice(each, 5, replace=False) for each in members])
        method = create_method("prototypical", None).fit(examples[rows], classes[rows], pool)
        scores.append(np.delete(method.predict_proba(vectors).argmax(1) == classes, rows).mean())
    return 100 * float(np.mean(scores))


def float32_on_our_pixels(encoder: str, folder: ModelFolder) -> peers.Embed:
    """transformers' network on the pixels that we feed ours, so that only arithmetic differs."""
    model, prepare = peers.Pooled(str(folder.path)), encoders.load_encoder(encoder).prepare

    @torch.inference_mode()
    def embed(paths: Sequence[Path]) -> np.ndarray:
        pixels = torch.tensor(np.stack([prepare(load_image(Source(p), 224)) for p in paths]))
        pixels = (pixels / 255 - torch.tensor(folder.feed.mean)) / torch.tensor(folder.feed.std)
        return torch.cat([model(x) for x in pixels.permute(0, 3, 1, 2).split(8)]).numpy()

    return embed


def accuracy(encoder: str, count: int) -> None:
    ways = {
        "own processor": peers.transformers(encoders.ENCODERS[encoder].repository),
        "float32": float32_on_our_pixels(encoder, model_folder(encoder)),
        "ours": ours(encoder),
    }
    print(f"{'':14}", *(f"{name:>14}" for name in [*ways, "mixed", "least cosine"]))
    table = []
    for name in image_sets.TEST_SETS:
        truth = image_sets.labelled(name)
        paths = [list(truth)[i] for i in np.linspace(0, len(truth) - 1, count).astype(int)]
        classes = np.unique([truth[path] for path in paths], return_inverse=True)[1]
        found = {way: embed(paths) for way, embed in ways.items()}
        row = [few_shot_accuracy(vectors, classes) for vectors in found.values()]
        # Examples embedded on one device and the rest on another.
        row.append(few_shot_accuracy(found["ours"], classes, found["float32"]))
        pair = (torch.tensor(found[way]) for way in ("ours", "float32"))
        table.append([*row, float(torch.cosine_similarity(*pair).min())])
        print(f"{name:14}", *(f"{value:14.3f}" for value in table[-1]), flush=True)
    print(f"{'mean':14}", *(f"{value:14.3f}" for value in np.mean(table, axis=0)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "accuracy"])
    parser.add_argument("--encoder", default="dinov2-small")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--images", type=int, default=192, help="for speed, a multiple of 48")
    parser.add_argument("--small-only", action="store_true")
    arguments = parser.parse_args()
    if arguments.what == "speed":
        speed(
            arguments.encoder,
            arguments.peers,
            arguments.rounds,
            arguments.images,
            arguments.small_only,
        )
    else:
        accuracy(arguments.encoder, arguments.images)


if __name__ == "__main__":
    main()
