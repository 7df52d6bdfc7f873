import os
import shutil
import sys
import tarfile
from pathlib import Path

import pytest
from helpers import ROOT
from hypothesis import HealthCheck, settings

from pixelproof.backbones.catalog import find_backbone
from pixelproof.core.errors import UserError

settings.register_profile(
    "quick", max_examples=40, derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


SLOW_FILES = ("test_pipeline", "test_month", "test_team", "test_recovery", "test_routes", "test_init")


def pytest_collection_modifyitems(items):
    """The slow files go first, so that the workers end together."""
    items.sort(key=lambda item: (*SLOW_FILES, item.path.stem).index(item.path.stem))


@pytest.fixture(scope="session", autouse=True)
def environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        own = tmp_path_factory.getbasetemp()
        shared = own.parent if "PYTEST_XDIST_WORKER" in os.environ else own  # so a backbone is converted once
        patch.setenv("PIXELPROOF_CACHE", str(shared / "machine"))
        patch.setenv("KERAS_HOME", str(own / "keras"))
        patch.setenv("OPENBLAS_NUM_THREADS", "1")  # idle threads spin, and the other worker needs the core
        patch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}")
        for role in ("AUTHOR", "COMMITTER"):
            patch.setenv(f"GIT_{role}_NAME", "test")
            patch.setenv(f"GIT_{role}_EMAIL", "test@example.org")
        for name in ("DVC_ROOT", "MLFLOW_TRACKING_URI", "PIXELPROOF_OPTUNA_STORAGE", "TF_CONFIG"):
            patch.delenv(name, raising=False)
        yield


@pytest.fixture(autouse=True)
def workspace(tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path_factory.mktemp("workspace"))


@pytest.fixture(scope="session")
def real(tmp_path_factory):
    """Real data sets, from archives in PIXELPROOF_TEST_DATA."""
    source = Path(os.environ.get("PIXELPROOF_TEST_DATA", ROOT.parent / "shared" / "data"))
    target = tmp_path_factory.mktemp("real")

    def unpacked(name):
        if not (archives := list(source.glob(f"{name}.*"))):
            pytest.skip(f"needs the {name} data set in {source}")
        if archives[0].suffix == ".npz":
            return archives[0]
        if not (target / name).exists():
            with tarfile.open(archives[0]) as archive:
                archive.extractall(target, filter="data")
        return target / name

    return unpacked


@pytest.fixture(scope="session")
def backbone():
    def downloaded(name):
        try:
            return find_backbone(name)
        except UserError:
            pytest.skip(f"needs to download {name}")

    return downloaded


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium).new_page()
