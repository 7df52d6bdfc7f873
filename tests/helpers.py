"""Small data sets and projects for the tests."""

import csv
import io
import json
import os
import shutil
import socket
import subprocess
import time
import urllib.request
from contextlib import contextmanager, suppress
from pathlib import Path

import mlflow
import numpy as np
import psutil
from PIL import Image
from ruamel.yaml import YAML

from pixelproof.augment.policy import settle_policy, stored_copies
from pixelproof.backbones.catalog import find_backbone, input_side
from pixelproof.backbones.embed import Embedder
from pixelproof.commands.init import PIPELINE
from pixelproof.core import paths
from pixelproof.core.arrays import map_arrays, save_arrays
from pixelproof.core.params import checked
from pixelproof.core.settings import Params
from pixelproof.data.prepare import prepare
from pixelproof.models.examples import Task
from pixelproof.models.plan import make_plan
from pixelproof.sources.dataset import list_dataset

ROOT = Path(__file__).parents[1]
TINTS = [(70, 0, 0), (0, 70, 0), (0, 0, 70)]


def picture(seed, size=24, tint=(0, 0, 0)):
    """Smooth blobs, unlike those of any other seed."""
    blobs = np.random.default_rng(seed).integers(0, 180, (6, 6, 3)) + np.array(tint)
    return Image.fromarray(blobs.astype(np.uint8)).resize((size, size), Image.Resampling.BICUBIC)


def encoded(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def write_images(root, names, seed=0):
    for number, name in enumerate(names):
        write(root / name, encoded(picture([seed, number])))
    return root


def class_folders(root, classes=("red", "green", "blue"), each=20, size=24, seed=0):
    for label, name in enumerate(classes):
        for number in range(each):
            image = picture([seed, label, number], size, TINTS[label % 3])
            write(root / name / f"{seed}_{number}.png", encoded(image))
    return root


def settings(dataset, values=None):
    return Params().replace(checked({"dataset": str(dataset), **(values or {})}, "test"))


def prepared(dataset, values=None):
    params = settings(dataset, values)
    return prepare(list_dataset(params.dataset, params.fetch), params, lambda: input_side(params.model.backbone))


def table_of(dataset, values=None):
    """From each path to its label, split and note."""
    return {path: rest for path, *rest in prepared(dataset, values).table}


def planned(dataset, values=None):
    """What the stages before tune do, in this process."""
    params, data = settings(dataset, values), prepared(dataset, values).data
    data.save()
    policy = settle_policy(params.augment, data)[0]
    save_arrays(paths.COPIES, **stored_copies(data, policy))
    embeddings = {}
    if data.facts.kind == "pretrained":
        embedder = Embedder(find_backbone(params.model.backbone), data.pixels.shape[1:])
        stores = {"originals": data.pixels, "copies": map_arrays(paths.COPIES)["pixels"]}
        embeddings = {name: embedder.stream(pixels, np.ones(len(pixels), bool)) for name, pixels in stores.items()}
    save_arrays(paths.EMBEDDINGS, **embeddings)
    task = Task.load(data, params.augment.originals)
    return data, task, make_plan(params, task, {f"augment.{k}": v for k, v in policy.flat().items()}, {})


def read_csv(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)


def answers(url):
    try:
        return urllib.request.urlopen(url, timeout=5).status == 200
    except OSError:
        return False


def kill_tree(process):
    for member in [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            member.kill()
    process.wait()


@contextmanager
def server(command, health, **options):
    process = subprocess.Popen(command, **options)
    try:
        wait_until(lambda: process.poll() is not None or answers(health))
        assert process.poll() is None
        yield process
    finally:
        if process.poll() is None:
            kill_tree(process)


class Project:
    """A fresh clone of this repository's pipeline, driven through the real commands."""

    def __init__(self, folder):
        self.folder, self.env = folder, {}

    @classmethod
    def create(cls, folder, values=None):
        for name in (*PIPELINE, "pixelproof", ".dvc/.gitignore"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
        project = cls(folder)
        project.set(values or {})
        project.run("git", "init")
        project.commit()
        return project

    def commit(self):
        self.run("git", "add", "--all")
        self.run("git", "commit", "--message", "step")

    def set(self, values):
        yaml, file = YAML(), self.folder / "params.yaml"
        content = yaml.load(file)
        for dotted, value in values.items():
            section, _, name = dotted.rpartition(".")
            (content[section] if section else content)[name] = str(value) if isinstance(value, Path) else value
        yaml.dump(content, file)

    def start(self, *command):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
        return subprocess.Popen(list(map(str, command)), cwd=self.folder, env=os.environ | self.env, **pipes)

    def run(self, *command, fails=False):
        process = self.start(*command)
        output = process.communicate(timeout=600)[0]
        assert bool(process.returncode) == fails, output
        assert "Traceback" not in output, output
        return output

    def repro(self, *arguments):
        return stages_in(self.run("dvc", "repro", *arguments))

    def json(self, path):
        return json.loads((self.folder / path).read_text())

    @property
    def client(self):
        return mlflow.MlflowClient(self.env.get("MLFLOW_TRACKING_URI", f"sqlite:///{self.folder / 'mlflow.db'}"))

    def runs(self, condition="tags.`pixelproof.evaluation` LIKE '%'"):
        """Oldest first."""
        return self.client.search_runs([self.client.get_experiment_by_name("pixelproof").experiment_id], condition)[
            ::-1
        ]


def stages_in(output):
    return [line.split("'")[1] for line in output.splitlines() if line.startswith("Running stage")]
