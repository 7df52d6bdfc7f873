"""Let DVC watch a library that is installed outside the project: write a digest under each of its files' names."""

from pathlib import Path

from pixelproof.core import paths
from pixelproof.core.files import content_digest, files_under

FINGERPRINTS = Path(".pixelproof")

if __name__ == "__main__":
    for file in files_under(paths.LIBRARY):
        target = FINGERPRINTS / file.relative_to(paths.LIBRARY)
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(content_digest(file.read_bytes()))
