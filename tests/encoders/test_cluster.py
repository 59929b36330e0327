"""Embedding on a real Dask cluster, on loopback."""

import logging
import os
import re
import shlex
import signal
from pathlib import Path

import numpy as np
import pytest
from distributed import LocalCluster
from distributed.cli import dask_worker
from distributed.system import MEMORY_LIMIT
from distributed.worker_memory import parse_memory_limit

from fewshot_studio import Project, StudioError, cli
from fewshot_studio.encoders import cluster as cluster_module
from fewshot_studio.errors import Cancelled
from fewshot_studio.project.library import embedding
from tests.support import write_mixed_folder


@pytest.fixture
def cluster(tmp_path):
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
        local_directory=tmp_path / "dask",
    ) as cluster:
        yield cluster


def test_a_run_that_loses_a_worker_and_is_resumed_stores_what_a_local_run_does(
    cluster, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(cluster_module, "_IMAGES_A_TASK", 4)
    monkeypatch.setattr(embedding, "_SECONDS_A_WRITE", 0)
    broken, *_ = write_mixed_folder(tmp_path / "images", 50)
    victims = [cluster.workers[0].pid]

    def disturb(progress):
        if progress.stage == "Embedding" and progress.done > 30 and victims:
            os.kill(victims.pop(), getattr(signal, "SIGKILL", signal.SIGTERM))
        if progress.stage == "Embedding" and progress.done > 110:
            raise Cancelled

    broken.write_bytes(broken.read_bytes()[:60] + bytes(300) + broken.read_bytes()[360:])
    local, remote = (Project.create(tmp_path / name, "pixels") for name in ("a", "b"))
    with local, remote:
        for project in (local, remote):
            project.add_images(tmp_path / "images")
            project.store.database.run("DELETE FROM signatures")  # As large files have none.
        local.embed()
        with pytest.raises(Cancelled):
            remote.embed(disturb, scheduler=cluster.scheduler_address)
        left = 149 - len(remote.embeddings()[0])
        assert not victims
        assert 0 < left < 50
        assert cli.run(["embed", str(remote.path), "--scheduler", cluster.scheduler_address]) == 0
        assert f"Embedded {left} images" in capsys.readouterr().err
        assert remote.embeddings()[0] == local.embeddings()[0]
        np.testing.assert_array_equal(remote.embeddings()[1], local.embeddings()[1])
        assert [path for path, _ in remote.skipped()] == [broken]
        query = "SELECT sha256, data FROM signatures ORDER BY sha256"
        ours, theirs = (each.store.database.run(query) for each in (local, remote))
        assert (len(ours), ours) == (149, theirs)


def test_one_folder_that_only_the_client_sees_is_named(tmp_path):
    with pytest.raises(StudioError, match=r"A worker cannot see .*private"):
        folders = [tmp_path, tmp_path / "private"]
        cluster_module._embed("pixels", cluster_module._sign("pixels"), [], folders, set())


def test_a_wrong_address_is_named(tmp_path):
    with (
        Project.create(tmp_path / "a", "pixels") as project,
        pytest.raises(StudioError, match="no Dask scheduler at nonsense://"),
    ):
        project.embed(scheduler="nonsense://127.0.0.1:0")


def test_the_slurm_recipe_gives_a_worker_its_whole_nodes_memory():
    page = (Path(__file__).parents[2] / "docs/cluster.md").read_text("utf-8")
    words = shlex.split(re.search(r"^srun dask worker (.*) &$", page, re.M)[1])
    options = dask_worker.main.make_context("worker", words).params

    def limit(value):
        return parse_memory_limit(value, options["nthreads"], 32, logger=logging.getLogger())

    assert limit(options["memory_limit"]) is None
    assert limit("auto") == pytest.approx(MEMORY_LIMIT / 32)
