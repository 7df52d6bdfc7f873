"""Start a team's servers on loopback: PostgreSQL, SeaweedFS for S3, and MLflow on both.

`python tests/servers.py` prints the environment that uses them, and keeps them up until Ctrl-C.
"""

import json
import os
import secrets
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import boto3
from helpers import free_port, kill_tree, server, wait_until

PROGRAMS = ("initdb", "postgres", "weed")


def succeeds(action):
    with suppress(Exception):
        action()
        return True
    return False


@contextmanager
def team_servers():
    import psycopg

    with ExitStack() as stack:
        folder, password = Path(stack.enter_context(tempfile.TemporaryDirectory())), secrets.token_hex(8)
        quiet = {"stdout": stack.enter_context((folder / "log").open("w")), "stderr": subprocess.STDOUT, "cwd": folder}

        owner = {"user": "nobody"} if os.geteuid() == 0 else {}  # PostgreSQL refuses to run as root
        (folder / "password").write_text(password)
        if owner:
            shutil.chown(folder, "nobody")
        subprocess.run(
            ["initdb", "-D", "pg", "-U", "team", "-A", "password", "--pwfile", "password", "-N"],
            check=True,
            **owner,
            **quiet,
        )
        port = free_port()
        stack.callback(
            kill_tree,
            subprocess.Popen(
                ["postgres", "-D", "pg", "-h", "127.0.0.1", "-p", str(port), "-k", "", "-F"], **owner, **quiet
            ),
        )
        postgres = f"team:{password}@127.0.0.1:{port}"
        wait_until(lambda: succeeds(lambda: psycopg.connect(f"postgresql://{postgres}/postgres").close()))
        with psycopg.connect(f"postgresql://{postgres}/postgres", autocommit=True) as connection:
            for name in ("mlflow", "optuna"):
                connection.execute(f"CREATE DATABASE {name}")

        identity = {
            "name": "team",
            "credentials": [{"accessKey": "team", "secretKey": password}],
            "actions": ["Admin", "Read", "Write", "List"],
        }
        (folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = {
            f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
        }
        weed = [
            "weed",
            "server",
            "-dir=.",
            "-ip=127.0.0.1",
            "-s3",
            "-s3.config=s3.json",
            "-s3.port.iceberg=0",
            "-master.telemetry=false",
        ]
        weed += [
            "-master.volumeSizeLimitMB=64",
            "-volume.max=50",
            *(f"-{name}={number}" for name, number in ports.items()),
        ]
        stack.callback(kill_tree, subprocess.Popen(weed, **quiet))
        s3 = {
            "endpoint_url": f"http://127.0.0.1:{ports['s3.port']}",
            "aws_access_key_id": "team",
            "aws_secret_access_key": password,
        }
        client = boto3.client("s3", region_name="us-east-1", **s3)
        wait_until(lambda: succeeds(lambda: client.create_bucket(Bucket="team")))

        port = free_port()
        environment = {
            "AWS_ACCESS_KEY_ID": "team",
            "AWS_SECRET_ACCESS_KEY": password,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ENDPOINT_URL": s3["endpoint_url"],
            "AWS_EC2_METADATA_DISABLED": "true",
            "MLFLOW_TRACKING_URI": f"http://team:{password}@127.0.0.1:{port}",
            "PIXELPROOF_OPTUNA_STORAGE": f"postgresql+psycopg://{postgres}/optuna",
        }
        mlflow = [
            "mlflow",
            "server",
            "--port",
            str(port),
            "--workers",
            "1",
            "--artifacts-destination",
            "s3://team/mlflow",
        ]
        mlflow += ["--backend-store-uri", f"postgresql+psycopg://{postgres}/mlflow"]
        lean = (
            os.environ
            | environment
            | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "MLFLOW_DISABLE_TELEMETRY": "true"}
        )
        yield environment, stack.enter_context(server(mlflow, f"http://127.0.0.1:{port}/health", env=lean, **quiet))


if __name__ == "__main__":
    with team_servers() as (variables, _), suppress(KeyboardInterrupt):
        print(*(f"{name}={value}" for name, value in variables.items()), sep="\n", flush=True)
        time.sleep(10**7)
