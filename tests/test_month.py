"""A user's month."""

import re
import shutil
from pathlib import Path

from helpers import Project, class_folders, stages_in


def test_a_month_of_experiments(tmp_path):
    photos = class_folders(tmp_path / "photos", each=60)
    values = {"dataset": photos, "model.kind": "mlp", "tune.trials": 0, "preprocess.validation": 0.3}
    project = Project.create(tmp_path / "project", values)

    def agree(run):
        assert run.data.metrics.items() >= project.json("reports/metrics.json").items()
        assert run.info.run_name == project.json("model/model.json")["name"]
        assert not project.runs("attributes.status != 'FINISHED'")

    project.repro()
    project.commit()
    [first] = project.runs()
    agree(first)
    assert stages_in(project.run("dvc", "exp", "run", "--name", "timid", "-S", "lr=1e-9")) == ["train", "evaluate"]
    agree(timid := project.runs()[-1])
    assert (timid.data.params["lr"], timid.data.tags["dvc.experiment"]) == ("1e-09", "timid")

    queued = {"quick": "3e-3", "slow": "3e-4", "timid-again": "1e-9"}
    for name, lr in queued.items():
        project.run("dvc", "exp", "run", "--queue", "--name", name, "-S", f"lr={lr}")
    project.run("dvc", "exp", "run", "--run-all", "--jobs", "2")
    by_lr = {float(run.data.params["lr"]): run for run in project.runs()}
    assert len(project.runs()) == len(by_lr) == 4  # the last came from the run cache
    for name, lr in queued.items():
        project.run("dvc", "exp", "apply", name)
        agree(by_lr[float(lr)])
    assert project.run("pixelproof", "compare", first.info.run_id, "timid-again").rstrip().endswith(": worse.")

    class_folders(photos, each=10, seed=1)
    for file in list((photos / "red").glob("0_1?.png")):
        file.rename(photos / "green" / f"was red {file.name}")
    project.set({"lr": "auto"})
    project.repro()
    agree(newest := project.runs()[-1])
    comparison = project.run("pixelproof", "compare", first.info.run_name, "workspace", "--markdown")
    assert f"the {first.data.metrics['test_images']:.0f} test images" in comparison
    assert re.search(r"\| data hash(.|\n)*relabelled(.|\n)*\*\*too close to call\*\*", comparison)

    def champion():
        return project.client.get_model_version_by_alias("pixelproof", "champion").run_id

    project.run("pixelproof", "promote", first.info.run_name)
    assert "worse by more than the margin" in project.run("pixelproof", "promote", "timid", fails=True)
    assert champion() == first.info.run_id
    project.run("pixelproof", "promote", "workspace", "--margin", "0.3")
    assert champion() == newest.info.run_id

    project = Project(Path(shutil.move(project.folder, tmp_path / "moved 100% here")))
    project.run("pixelproof", "promote", "--back")
    shutil.rmtree(project.folder / ".cache")
    assert first.info.run_name in project.run("pixelproof", "predict", photos / "blue", "--model", "champion")
    status = project.run("git", "status", "--short")
    output = project.run("pixelproof", "reproduce", first.info.run_name)
    assert "no longer as it was" in output
    assert "The result matches" in output
    assert project.run("git", "status", "--short") == status
    shutil.rmtree(project.folder / ".dvc" / "cache")
    assert "neither in DVC's cache" in project.run("pixelproof", "reproduce", first.info.run_name, fails=True)
