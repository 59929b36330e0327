"""Starts the window's workers from a process that has already done their imports.

Spawning, which takes a second a worker, is tested in `tests/jobs` and by `.ci/check-wheel`.
"""

import multiprocessing
import os
from functools import partial
from types import SimpleNamespace

from fewshot_studio.jobs import worker

LOADED = [
    *(f"fewshot_studio.tasks.{name}" for name in ("asking", "exchange", "lab", "library", "train")),
    *("fewshot_studio.project.insight.assist", "scipy.optimize", "torch", "torch._dynamo"),
    "pytest",  # A worker imports its parent's main module.
]


def start_quickly(monkeypatch):
    if "forkserver" in multiprocessing.get_all_start_methods():
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(LOADED)
        quick = SimpleNamespace(Pipe=context.Pipe, Process=partial(_process, context))
        monkeypatch.setattr(worker, "multiprocessing", SimpleNamespace(get_context=lambda _: quick))


def _process(context, target, args, daemon):
    return context.Process(target=_serve, args=(dict(os.environ), target, args), daemon=daemon)


def _serve(environment, serve, arguments):
    """The server's own environment is that of the first test."""
    os.environ.clear()
    os.environ.update(environment)
    serve(*arguments)
