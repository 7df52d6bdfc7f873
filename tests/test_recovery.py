"""Kills and full disks."""

import random
import re
import shutil
import subprocess
import sys
import time

import pytest
from helpers import ROOT, Project, kill_tree, write

from pixelproof.core.files import read_yaml

VALUES = {"model.kind": "sgd", "tune.trials": 5, "train.epochs": 30}


def outcome(project):
    return project.json("reports/metrics.json"), (project.folder / "reports/predictions.csv").read_text()


@pytest.fixture(scope="module")
def uninterrupted(tmp_path_factory):
    project, seconds, stage = Project.create(tmp_path_factory.mktemp("whole"), VALUES), {}, None
    process = project.start("dvc", "repro")
    for line in process.stdout:
        if line.startswith("> python -m stages."):
            stage, start = line.strip().rpartition(".")[2], time.monotonic()
        elif stage and line.startswith(("Updating lock", "Generating lock")):
            seconds[stage] = time.monotonic() - start
    assert process.wait() == 0
    assert list(seconds) == list(read_yaml(project.folder / "dvc.yaml")["stages"])
    return outcome(project), seconds, project.json("prepared/tuned.json")["values"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX shell")
def test_each_stage_killed_at_random_moments(tmp_path, uninterrupted):
    expected, seconds, chosen = uninterrupted
    project, rng = Project.create(tmp_path / "project", VALUES), random.Random(0)
    # DVC is frozen as the stage starts, so no kill finds the stage recorded, or DVC halfway through its own files.
    shell = write(
        tmp_path / "shell", '#!/bin/sh\ncase "$*" in *stages.$KILLED) kill -STOP $PPID;; esac\nexec sh "$@"\n'
    )
    shell.chmod(0o755)
    for stage, duration in seconds.items():
        project.env = {"SHELL": str(shell), "KILLED": stage}
        for _ in range(3):
            process = project.start("dvc", "repro", stage)
            assert any(line.startswith(f"> python -m stages.{stage}") for line in process.stdout)
            time.sleep(rng.uniform(0.2, 0.95) * duration)
            kill_tree(process)
    project.env = {}
    project.repro()
    tuned = project.json("prepared/tuned.json")
    assert len(tuned["trials"]) == 5
    if tuned["values"] != chosen:  # a trial that was cut short is replaced by another, which may win
        project.set(chosen | {"tune.trials": 0})
        project.repro()
    assert outcome(project) == expected
    assert not project.runs("attributes.status = 'RUNNING'")
    assert project.runs()[-1].data.metrics["accuracy"] == outcome(project)[0]["accuracy"]


def test_the_docs_cure_a_kill_that_hits_dvcs_own_records(tmp_path):
    project = Project.create(tmp_path)
    project.repro("fetch")
    [entry] = (tmp_path / ".dvc/cache/runs").glob("*/*/*")
    entry.unlink()  # DVC makes the folder first, and then takes it for a finished entry
    (tmp_path / "dvc.lock").unlink()
    assert "not 'NoneType'" in project.run("dvc", "repro", "fetch", fails=True)
    (tmp_path / ".dvc/tmp/rwlock").write_text("")
    assert "RWLock-file" in project.run("dvc", "repro", "fetch", fails=True)
    [cure] = re.findall(r"`(rm -r [^`]+)`", (ROOT / "docs/experiments.md").read_text(encoding="utf-8"))
    project.run(*cure.split())
    assert project.repro("fetch") == ["fetch"]


def test_a_killed_search_keeps_the_trials_that_ended(tmp_path):
    project = Project.create(tmp_path, VALUES | {"tune.trials": 8})
    process = project.start("dvc", "repro", "tune")
    ended = next(line for line in process.stdout if line.startswith("Trial 2"))
    kill_tree(process)
    output = project.run("dvc", "repro", "tune")
    trials = project.json("prepared/tuned.json")["trials"]
    assert ("Trial 2" not in output, len(trials)) == (True, 8)
    assert f"{trials[2]['loss']:.4f}" in ended
    assert len(project.runs("tags.trial LIKE '%' and attributes.status = 'FINISHED'")) == 8


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux, to mount a small disk")
def test_a_full_disk(tmp_path, uninterrupted):
    def mount(*options):
        return subprocess.run(["mount", *options, tmp_path], capture_output=True, check=False).returncode == 0

    if not mount("-t", "tmpfs", "-o", "size=50m", "tmpfs"):
        pytest.skip("needs the right to mount a small disk")
    try:
        project = Project.create(tmp_path, VALUES)
        for _ in range(3):
            assert mount("-o", f"remount,size={shutil.disk_usage(tmp_path).used + 600_000}")
            project.run("dvc", "repro", fails=True)
        assert mount("-o", "remount,size=50m")
        project.repro()
        assert outcome(project) == uninterrupted[0]
        assert not project.runs("attributes.status = 'RUNNING'")
    finally:
        subprocess.run(["umount", "--lazy", tmp_path], check=True)
