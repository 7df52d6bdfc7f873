"""Unpack zip and tar archives into the machine's cache, within limits."""

import lzma
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import IO, Any

from filelock import FileLock

from pixelproof.core import paths
from pixelproof.core.errors import UserError
from pixelproof.core.files import atomic, file_digest

SUFFIXES = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
MAX_BYTES = 200 * 10**9
MAX_FILES = 5_000_000
MAX_NESTING = 3
MAX_EXPANSION = 200  # images barely compress; this applies from the first gigabyte


def is_archive(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


class Unpacker:
    """Unpacks one data set's archives, which share the limits however they are nested."""

    def __init__(self, packed_bytes: int) -> None:
        self.max_bytes = min(MAX_BYTES, max(10**9, MAX_EXPANSION * packed_bytes))
        self.bytes = self.files = 0

    def unpack(self, archive: Path, depth: int) -> Path:
        if depth > MAX_NESTING:
            raise _refusal(archive, f"lies inside {MAX_NESTING} other archives, which is the limit")
        target = paths.machine_cache() / "unpacked" / file_digest(archive)
        target.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{target}.lock"):
            if not target.exists():
                with atomic(target) as draft:
                    self._extract(archive, draft)
        return target

    def _extract(self, archive: Path, folder: Path) -> None:
        folder.mkdir()
        try:
            for name, content in self._members(archive):
                place = PureWindowsPath(name)  # splits at either slash, and knows drives
                if place.anchor or ".." in place.parts or any(PureWindowsPath(part).drive for part in place.parts):
                    raise UserError(f"{archive.name} holds {name}, which points outside it. Pack it again without.")
                file = folder.joinpath(*place.parts)
                file.parent.mkdir(parents=True, exist_ok=True)
                if file.exists():
                    raise _refusal(archive, f"holds {name} twice")
                with content, file.open("wb") as copy:
                    shutil.copyfileobj(content, copy)
        except UnicodeDecodeError:
            raise _refusal(archive, "has file names that are not UTF-8") from None
        except RuntimeError:
            raise _refusal(archive, "has a password, or an unusual compression") from None
        except (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error, lzma.LZMAError):
            raise UserError(f"{archive} is damaged or cut off. Download or pack it again.") from None

    def _members(self, archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
        """Regular files alone, each counted before it is read."""
        if archive.name.lower().endswith(".zip"):
            with zipfile.ZipFile(archive, metadata_encoding="utf-8") as packed:
                entries = [entry for entry in packed.infolist() if not entry.filename.endswith(("/", "\\"))]
                self._count(archive, sum(entry.file_size for entry in entries), len(entries))
                yield from ((entry.filename, packed.open(entry)) for entry in entries)
        else:
            with tarfile.open(archive) as tar:
                for member in tar:
                    stored: Any = tar._find_link_target(member) if member.islnk() else member  # type: ignore[attr-defined]
                    self._count(archive, stored.size, 1)
                    if stored.isfile() and (content := tar.extractfile(stored)):
                        yield member.name, content

    def _count(self, archive: Path, size: int, files: int) -> None:
        self.bytes += size
        self.files += files
        if self.bytes > self.max_bytes:
            raise _refusal(archive, f"unpacks to more than {self.max_bytes / 10**9:.0f} GB, the limit for its size")
        if self.files > MAX_FILES:
            raise _refusal(archive, f"holds more than {MAX_FILES:,} files, which is the limit")


def _refusal(archive: Path, cause: str) -> UserError:
    return UserError(f"{archive.name} {cause}. If you trust it, unpack it yourself and name the folder instead.")
