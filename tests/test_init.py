"""The library installed outside the checkout, and a project made with it."""

import os
import shutil
import site
import sys
import sysconfig
import venv
from pathlib import Path

import pytest
from helpers import ROOT, Project, class_folders, stages_in, write

from pixelproof.commands.init import create_project
from pixelproof.core.errors import UserError


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_install_init_repro_predict(tmp_path, origin):
    source = Project.create(tmp_path / "source")
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source.folder)
    source.commit()
    requirement = f"git+{source.folder.as_uri()}"
    if origin == "wheel":
        source.run(sys.executable, "-m", "hatchling", "build", "--target", "wheel")
        requirement = next((source.folder / "dist").iterdir())

    # A new environment that borrows this one's dependencies, so that nothing is downloaded.
    home = tmp_path / "an environment"
    venv.create(home)
    packages, scripts = (Path(sysconfig.get_path(part, "venv", {"base": home})) for part in ("purelib", "scripts"))
    write(packages / "borrowed.pth", "\n".join(site.getsitepackages()))
    outside = Project(tmp_path)
    outside.env = {"PATH": f"{scripts}{os.pathsep}{os.environ['PATH']}"}
    outside.run(
        "python",
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--no-build-isolation",
        "--ignore-installed",
        requirement,
    )
    shutil.rmtree(source.folder)

    photos = class_folders(tmp_path / "my photos")
    outside.run("pixelproof", "init", "my project", "--dataset", "my photos")
    project = Project(tmp_path / "my project")
    project.env = outside.env
    assert not project.run("git", "status", "--short")
    assert (".whl" if origin == "wheel" else "git+file:") in (project.folder / "requirements.txt").read_text()
    project.set({"model.kind": "sgd", "tune.trials": 0})
    project.repro()
    assert " blue " in project.run("pixelproof", "predict", photos / "blue" / "0_0.png")
    assert project.repro() == ["library"]
    with (packages / "pixelproof/evaluation/metrics.py").open("a") as file:
        file.write("# a new version\n")
    assert stages_in(project.run("dvc", "exp", "run", "--temp")) == ["library", "evaluate"]
    if origin == "wheel":
        assert "1 passed" in project.run("python", "-m", "pytest")


def test_init_overwrites_nothing(tmp_path):
    write(tmp_path / "params.yaml", "mine")
    with pytest.raises(UserError, match=r"already has params\.yaml"):
        create_project(tmp_path, None)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("params.yaml", "mine")]
