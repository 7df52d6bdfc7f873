"""The real `dvc`, on a fresh clone."""

import re
import shutil

from helpers import ROOT, Project, class_folders, free_port, read_csv, server, stages_in, write

ALL = ["fetch", "preprocess", "augment", "embed", "tune", "train", "evaluate"]


def test_digits_and_the_readmes_commands(tmp_path, page):
    project = Project.create(tmp_path / "a project")
    output = project.run("dvc", "repro")
    assert stages_in(output) == ALL
    assert not re.search(r"WARNING|Warning|INFO|oneDNN|cuda|absl", output)
    metrics = project.json("reports/metrics.json")
    assert metrics["accuracy"] >= 0.98
    assert len(read_csv(project.folder / "reports/predictions.csv")) == metrics["test_images"]
    assert len(read_csv(project.folder / "reports/images.csv")) == 1797
    assert project.repro() == []
    assert project.run("git", "status", "--short").split() == ["??", "dvc.lock", "??", "reports/"]
    project.commit()

    [run] = project.runs()
    assert run.data.metrics.items() >= metrics.items()
    assert "auto" not in run.data.params.values()
    assert len(project.client.get_metric_history(run.info.run_id, "val_loss")) == int(run.data.params["train.epochs"])
    assert "figures/roc.png" in {file.path for file in project.client.list_artifacts(run.info.run_id, "figures")}
    assert {"data_hash", "mlflow.source.git.commit", "model_uri"} <= run.data.tags.keys()
    [search] = project.runs("tags.study LIKE '%'")
    assert (
        len(project.runs(f"tags.`mlflow.parentRunId` = '{search.info.run_id}'"))
        == int(run.data.params["tune.trials"])
        >= 3
    )

    class_folders(project.folder.parent / "photos", each=1)
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    commands = [
        line.partition("#")[0].split() for line in readme.splitlines() if line.startswith(("dvc ", "pixelproof "))
    ]
    outputs = {
        " ".join(command[:3]): project.run(*command)
        for command in commands
        if command[1] not in ("init", "ui", "repro")
    }
    assert stages_in(outputs["dvc exp run"]) == ["train", "evaluate"]
    assert project.json("reports/metrics.json")["accuracy"] >= 0.95
    assert project.runs()[-1].data.tags["dvc.experiment"]
    assert "log_loss" in project.run("dvc", "metrics", "diff")
    assert "WARNING" not in project.run("dvc", "plots", "diff", "--out", tmp_path / "plots")

    port = free_port()
    with server(["pixelproof", "ui", "--port", str(port)], f"http://127.0.0.1:{port}/health", cwd=project.folder):
        page.goto(f"http://127.0.0.1:{port}/#/experiments/{run.info.experiment_id}/runs")
        page.wait_for_selector(f"text={run.info.run_name}", timeout=90_000)


def test_a_change_reruns_what_it_affects_and_a_recipe_leaves_all_as_it_was(tmp_path):
    project = Project.create(tmp_path, {"model.kind": "sgd", "tune.trials": 0})
    write(tmp_path / "data" / "cat" / "1.jpg", "photo")
    assert "set `dataset: data`" in project.run("dvc", "repro")
    with (tmp_path / "pixelproof/figures/scores.py").open("a") as file:
        file.write("# edited\n")
    assert project.repro() == ["evaluate"]
    first, second = project.runs()  # evaluating in another way overwrites nothing
    assert second.info.run_name == f"{first.info.run_name}-2"
    project.set({"learning_rate": 1})
    assert "learning_rate is not a setting" in project.run("dvc", "repro", fails=True)
    project.run("git", "checkout", "params.yaml")
    project.repro()

    params = (tmp_path / "params.yaml").read_bytes().replace(b"\n", b"\r\n")
    mine = project.json("reports/metrics.json")
    write(tmp_path / "params.yaml", params)
    assert project.run("pixelproof", "recipe").count("\n") == 9
    project.run(
        "pixelproof",
        "recipe",
        "mnist-5-never",
        "--dataset",
        "datasets/digits.yaml",
        "-S",
        "preprocess.positive=x",
        fails=True,
    )
    assert (tmp_path / "params.yaml").read_bytes() == params
    assert re.search(
        r"cv_accuracy +0.9100 +0.[89]",
        project.run("pixelproof", "recipe", "mnist-5-never", "--dataset", "datasets/digits.yaml"),
    )
    assert (tmp_path / "params.yaml").read_bytes() == params
    assert "cv_accuracy" in project.json("reports/metrics.json")
    assert (tmp_path / "reports/figures/thresholds.png").exists()
    assert "train" not in project.repro()
    assert project.json("reports/metrics.json") == mine


def test_images_that_git_would_commit_are_refused(tmp_path):
    project = Project.create(tmp_path, {"dataset": "photos"})
    class_folders(tmp_path / "photos")
    assert "Add the line /photos to .gitignore" in project.run("dvc", "exp", "run", fails=True)
    assert not project.run("git", "ls-files", "photos")


def test_versioned_images_reach_a_second_clone_and_no_original_is_removed(tmp_path):
    photos = class_folders(tmp_path / "photos")
    first = Project.create(tmp_path / "first", {"model.kind": "forest", "tune.trials": 0})
    first.run("dvc", "exp", "run", "--name", "digits")
    dropped = class_folders(first.folder / "data", each=2, seed=5)
    for command in (["exp", "apply", "digits"], ["checkout"], ["repro"]):
        first.run("dvc", *command)
        assert len(list(dropped.rglob("*.png"))) == 6

    first.run("dvc", "import-url", photos, "data", fails=True)
    assert len(list(dropped.rglob("*.png"))) == 6
    shutil.move(dropped, tmp_path / "dropped")
    first.run("dvc", "import-url", photos, "data")
    first.set({"dataset": "data"})
    first.run("dvc", "remote", "add", "--default", "store", tmp_path / "remote")
    first.repro()
    first.commit()
    first.run("dvc", "push")
    first.run("git", "clone", ".", tmp_path / "second")
    photos = photos.rename(tmp_path / "moved")

    second = Project(tmp_path / "second")
    second.run("dvc", "pull")
    assert second.repro() == []
    assert "matches" in second.run("pixelproof", "reproduce", "workspace")  # whose run this clone has to rebuild
    assert second.runs()[0].data.metrics.items() >= first.json("reports/metrics.json").items()
    first.run("dvc", "exp", "apply", "digits")
    assert len(list(photos.rglob("*.png"))) == 60
