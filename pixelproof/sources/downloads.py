"""Download a data set once for each machine. A download counts only when it is whole."""

import os
from pathlib import Path, PurePosixPath
from urllib.parse import urlsplit

from pixelproof.core import paths
from pixelproof.core.errors import UserError


def from_url(url: str, sha256: str) -> Path:
    import pooch

    address = urlsplit(url)
    target = paths.machine_cache() / "downloads" / sha256 / (PurePosixPath(address.path).name or "download.zip")
    shown = f"{address.hostname}{address.path}"  # without a password or a signature
    pooch.get_logger().setLevel("WARNING")
    try:
        return Path(pooch.retrieve(url, f"sha256:{sha256}", target.name, target.parent, progressbar=True))
    except ValueError:
        raise UserError(
            f"{shown} does not have the card's sha256, so it was discarded. "
            "Try again; if the file has changed for good, update the card."
        ) from None
    except OSError as error:
        status = getattr(getattr(error, "response", None), "status_code", None)
        cause = f"HTTP {status}" if status else type(error).__name__
        raise UserError(
            f"Could not download {shown} ({cause}). Check the address and the connection and try again, "
            f"or save the file by hand as {target}."
        ) from None


def from_kaggle(handle: str) -> Path:
    os.environ.setdefault("KAGGLEHUB_VERBOSITY", "error")
    import kagglehub

    page = f"https://www.kaggle.com/datasets/{handle.partition('/versions/')[0]}"
    try:
        return Path(kagglehub.dataset_download(handle))
    except Exception as error:  # kagglehub passes on errors from several layers
        sign_in = "Create a token at https://www.kaggle.com/settings and set KAGGLE_API_TOKEN to it."
        cures: dict[int | None, str] = {
            401: f"Kaggle wants credentials. {sign_in}",
            403: f"Kaggle refused access. Accept the data set's terms at {page}. Not signed in? {sign_in}",
            404: "Kaggle has no such data set or version. Correct the handle in the card.",
        }
        cure = cures.get(
            getattr(getattr(error, "response", None), "status_code", None),
            f"the download broke off ({type(error).__name__}). Check the connection and run this again.",
        )
        raise UserError(
            f"Could not download {handle}: {cure}\nOr download it by hand from {page} and set `dataset` to the zip."
        ) from None
