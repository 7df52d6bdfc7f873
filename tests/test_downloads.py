"""The real clients, against a server on loopback."""

import hashlib
import os
import shutil
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from helpers import ROOT, class_folders, free_port, prepared, write

from pixelproof.core.errors import UserError
from pixelproof.sources.cards import read_card


@pytest.fixture
def host(tmp_path, monkeypatch):
    archive = Path(shutil.make_archive(tmp_path / "set", "zip", class_folders(tmp_path / "set"))).read_bytes()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.send_response(200 if server.status == "cut" else server.status)
            self.send_header("Content-Length", str(len(archive)))
            self.end_headers()
            self.wfile.write(archive[:5000] if server.status == "cut" else archive)

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("KAGGLE_API_ENVIRONMENT", "TEST")  # which means port 7777 on this machine
    for name in ("KAGGLEHUB_CACHE", "KAGGLE_CONFIG_DIR", "PIXELPROOF_CACHE"):
        monkeypatch.setenv(name, str(tmp_path / name))
    with HTTPServer(("127.0.0.1", 7777), Handler) as server:
        server.kaggle = write(tmp_path / "kaggle.yaml", "kaggle: owner/pets/versions/1")
        server.url = write(
            tmp_path / "url.yaml", f"url: http://127.0.0.1:7777/set.zip\nsha256: {hashlib.sha256(archive).hexdigest()}"
        )
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize(
    ("source", "status", "cure"),
    [
        ("kaggle", 401, "KAGGLE_API_TOKEN"),
        ("kaggle", 403, "Accept the data set's terms"),
        ("kaggle", 404, "Correct the handle"),
        ("kaggle", "cut", "run this again"),
        ("url", 404, "by hand as"),
        ("url", "cut", "by hand as"),
    ],
)
def test_a_failure_names_its_cure_and_a_later_run_succeeds(host, source, status, cure):
    host.status = status
    for _ in range(2):
        with pytest.raises(UserError, match=cure):
            prepared(getattr(host, source))
    for host.status in (200, 500):  # once it is here, the server is not asked again
        assert len(prepared(getattr(host, source)).table) == 60


def test_a_wrong_checksum(host, tmp_path):
    host.status = 200
    with pytest.raises(UserError, match="does not have the card's sha256"):
        prepared(write(tmp_path / "card.yaml", f"url: http://127.0.0.1:7777/set.zip\nsha256: {'a' * 64}"))


def test_a_failed_keras_download_says_where_the_files_go(monkeypatch):
    monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{free_port()}")
    monkeypatch.setattr("urllib.request._opener", None)
    with pytest.raises(UserError, match=f"cifar-100-python.tar.gz in {os.environ['KERAS_HOME']}"):
        prepared(ROOT / "datasets" / "cifar100.yaml")


def test_fashion_mnist_through_keras_datasets():
    if not (debian := Path("/usr/share/datasets/fashion-mnist")).exists():
        pytest.skip("needs Debian's dataset-fashion-mnist")
    shutil.copytree(debian, Path(os.environ["KERAS_HOME"], "datasets", "fashion-mnist"))
    result = prepared(ROOT / "datasets" / "fashion-mnist.yaml")
    assert result.data.facts.counts["test"] == [1000] * 10
    assert "Ankle boot" in result.data.facts.classes
    assert max(map(len, result.copies)) < 10  # look-alikes do not collapse into large groups


def test_the_shipped_cards_are_valid():
    cards = {file.stem: read_card(str(file)) for file in (ROOT / "datasets").glob("*.yaml")}
    assert len(cards) == 7
    assert len(set(cards["cifar100"].classes)) == 100
