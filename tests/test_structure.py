"""A stale result is a wrong result, so dvc.yaml must cover all that each stage uses."""

import ast
import shutil
import subprocess
import sys
import tomllib

import pytest
from helpers import ROOT

from pixelproof.commands.init import PIPELINE
from pixelproof.core import stage
from pixelproof.core.files import read_yaml
from pixelproof.core.settings import Params

STAGES = read_yaml(ROOT / "dvc.yaml")["stages"]


def imported_by(file):
    """Lazy imports too, but not those that only a type checker follows."""
    for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (node.module, *(f"{node.module}.{alias.name}" for alias in node.names))
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


def closure(file, found):
    for module in imported_by(file):
        path = ROOT / module.replace(".", "/")
        for source in (path.with_suffix(".py"), path / "__init__.py", path.parent / "__init__.py"):
            has_code = source.is_file() and len(ast.parse(source.read_text(encoding="utf-8")).body) > 1
            if has_code and source not in found and source != ROOT / "pixelproof/__init__.py":
                found.add(source)
                closure(source, found)
    return found


@pytest.mark.parametrize("name", STAGES)
def test_deps_cover_all_that_a_stage_imports(name):
    script = ROOT / "stages" / f"{name}.py"
    files, deps = closure(script, {script}), [ROOT / dep for dep in STAGES[name]["deps"]]
    assert len(files) > 5
    assert [file for file in files if not any(file.is_relative_to(dep) for dep in deps)] == []


def test_a_stage_cannot_read_a_setting_that_dvc_does_not_watch(monkeypatch):
    monkeypatch.chdir(ROOT)
    params = stage.visible_to("preprocess", Params())
    assert params.model.kind == "auto"
    for read in (lambda: params.lr, lambda: params.model.fine_tune, lambda: params.train.epochs):
        with pytest.raises(AttributeError):
            read()


@pytest.mark.parametrize(
    ("package", "forbidden"),
    [
        *[(name, ("pixelproof.models", "pixelproof.networks")) for name in ("sources", "data", "augment", "inference")],
        *[(name, ("mlflow", "pixelproof.tracking")) for name in ("models", "networks", "tuning")],
        ("evaluation", ("matplotlib", "pixelproof.figures")),
        ("core", tuple(f"pixelproof.{p.name}" for p in (ROOT / "pixelproof").iterdir() if p.name != "core")),
    ],
)
def test_imports_run_one_way(package, forbidden):
    modules = {module for file in (ROOT / "pixelproof" / package).glob("*.py") for module in imported_by(file)}
    assert modules
    assert [module for module in modules if module.startswith(forbidden)] == []


def test_no_stage_imports_anything_heavy_before_it_has_work():
    code = (
        "".join(f"import stages.{name};" for name in STAGES)
        + "import sys, pixelproof.commands.predict; print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).split()
    assert not {"tensorflow", "keras", "mlflow", "optuna", "sklearn"} & {*modules}


def test_the_wheel_carries_what_init_copies():
    wheel = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]["targets"]["wheel"]
    assert wheel["force-include"] == {name: f"pixelproof/pipeline/{name}" for name in PIPELINE}


@pytest.mark.skipif(not shutil.which("actionlint"), reason="needs actionlint on PATH")
def test_the_workflows_are_valid():
    workflows = [*ROOT.glob(".github/workflows/*.yml"), *ROOT.glob("pixelproof/**/workflows/*.yml")]
    assert len(workflows) == 2
    subprocess.run(["actionlint", *workflows], check=True)
