"""Results for single images, kept between runs so that work stays in proportion to what changed."""

import diskcache

from pixelproof.core import paths

MAX_BYTES = 5 * 10**9


def image_cache(name: str) -> diskcache.Cache:
    return diskcache.Cache(str(paths.project_cache() / name), size_limit=MAX_BYTES, sqlite_synchronous=0)
