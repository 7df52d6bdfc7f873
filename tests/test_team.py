"""A team's set-up, against real servers on loopback."""

import json
import shutil

import pytest
from helpers import Project, class_folders, free_port, kill_tree, wait_until
from servers import PROGRAMS, team_servers


@pytest.fixture(scope="module")
def servers():
    if missing := [program for program in PROGRAMS if not shutil.which(program)]:
        pytest.skip(f"needs {' and '.join(missing)} on PATH")
    with team_servers() as started:
        yield started


def together(projects, *command):
    processes = [project.start(*command) for project in projects]
    outputs = [process.communicate(timeout=400)[0] for process in processes]
    assert [process.returncode for process in processes] == [0] * len(projects), outputs
    return outputs


def clone(project, folder):
    project.run("git", "clone", ".", folder)
    other = Project(folder)
    other.env = project.env
    return other


def test_two_clones_share_data_a_study_runs_and_models(tmp_path, servers):
    photos = class_folders(tmp_path / "photos", each=40)
    first = Project.create(tmp_path / "first", {"dataset": "data", "model.kind": "sgd", "tune.trials": 40})
    first.env = servers[0]
    first.run("dvc", "import-url", photos, "data")
    first.run("dvc", "remote", "add", "--default", "team", "s3://team/dvc")
    first.repro("embed")
    first.commit()
    first.run("dvc", "push", "data.dvc", "fetch", "preprocess", "augment", "embed")
    second = clone(first, tmp_path / "second")
    second.run("dvc", "pull", "--allow-missing")

    outputs = together([first, second], "dvc", "repro", "tune")
    ran = [[line.split(":")[0] for line in output.splitlines() if line.startswith("Trial")] for output in outputs]
    assert all(ran)
    assert len({*ran[0], *ran[1]}) == len(ran[0] + ran[1]) in (40, 41)
    tuned = first.json("prepared/tuned.json")
    assert tuned == second.json("prepared/tuned.json")
    assert len({trial["values"]["model.alpha"] for trial in tuned["trials"]}) == 40

    outputs += [first.run("dvc", "repro"), first.run("pixelproof", "promote", "workspace")]
    [run] = second.runs()
    assert run.info.run_name in second.run("pixelproof", "predict", "data/red", "--model", "champion")
    assert not (first.folder / "mlflow.db").exists()
    first.commit()
    recorded = [str(run.to_dictionary()) for run in first.runs("")] + [first.run("git", "log", "--patch")]
    assert servers[0]["AWS_SECRET_ACCESS_KEY"] not in "".join(outputs + recorded)


def test_an_outage_does_not_lose_the_model(tmp_path, servers):
    project = Project.create(tmp_path, {"model.kind": "forest", "model.trees": 300, "tune.trials": 0})
    project.env = servers[0]
    process = project.start("dvc", "repro")
    next(line for line in process.stdout if line.startswith("Training"))
    wait_until(lambda: any("forest" in run.info.run_name for run in project.runs("attributes.status = 'RUNNING'")))
    kill_tree(servers[1])
    assert "The model and the report are saved" in process.communicate()[0]
    project.env = {}
    assert project.repro() == ["evaluate"]
    assert project.runs()[0].data.metrics["accuracy"] > 0.9


@pytest.mark.parametrize(
    ("name", "scheme"), [("MLFLOW_TRACKING_URI", "http"), ("PIXELPROOF_OPTUNA_STORAGE", "postgresql+psycopg")]
)
def test_an_unreachable_server_is_reported_before_training(tmp_path, name, scheme):
    project = Project.create(tmp_path, {"model.kind": "sgd", "tune.trials": 2})
    project.env = {name: f"{scheme}://team:hunter2@127.0.0.1:{free_port()}/x"}
    output = project.run("dvc", "repro", fails=True)
    assert (name in output, "hunter2" in output, "Trial" in output) == (True, False, False)


def test_two_distributed_workers_reach_one_workers_accuracy(tmp_path):
    first = Project.create(tmp_path / "first", {"tune.trials": 0, "train.epochs": 8, "filters": 16})
    workers, cluster = [first, clone(first, tmp_path / "second")], [f"127.0.0.1:{free_port()}" for _ in range(2)]
    first.repro()
    alone = first.json("reports/metrics.json")["accuracy"]
    for index, worker in enumerate(workers):
        worker.env = {
            "TF_CONFIG": json.dumps({"cluster": {"worker": cluster}, "task": {"type": "worker", "index": index}})
        }
        worker.set({"seed": 1})
    together(workers, "dvc", "repro")
    run = first.runs()[-1]
    assert (run.data.params["train.replicas"], len(first.runs())) == ("2", 2)
    assert run.data.metrics["accuracy"] >= alone - 0.015
    assert not (workers[1].folder / "mlflow.db").exists()
