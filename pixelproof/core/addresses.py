"""Addresses of databases and servers. A team's come from the environment, since they may hold passwords."""

from pathlib import Path
from urllib.parse import urlsplit


def without_secrets(address: str) -> str:
    parts = urlsplit(address)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2] if '@' not in parts.path else '...'}"


def sqlite_address(file: Path) -> str:
    return f"sqlite:///{file.as_posix().replace('%', '%25').replace('?', '%3F')}"
