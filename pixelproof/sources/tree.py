"""Find the files of a data set, in folders and archives alike. Nothing here writes to them."""

import os
from collections.abc import Iterator
from pathlib import Path

from pixelproof.images.decode import Unreadable, open_image
from pixelproof.sources.archives import Unpacker, is_archive

IMAGE_SUFFIXES = (".jpg", ".jpeg", ".jfif", ".png", ".webp", ".bmp", ".gif", ".tif", ".tiff", ".avif", ".heic", ".heif")
TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")
_CLUTTER = {"__macosx", "__pycache__", "thumbs.db", "desktop.ini", "@eadir", "$recycle.bin"}

Tree = dict[str, str]  # from the path inside the data set, with `/`, to the path on this machine


def find_files(root: Path) -> Tree:
    tree = dict(_walk(str(root), "", ())) if root.is_dir() else {root.name: str(root)}
    unpacker = Unpacker(sum(Path(file).stat().st_size for name, file in tree.items() if is_archive(name)))
    return dict(sorted(_with_archives(tree, unpacker, 0, named=root.is_dir()).items()))


def images_in(tree: Tree) -> list[str]:
    """Files named like images, readable or not, and any others whose content is an image."""
    return [name for name, file in tree.items() if name.lower().endswith(IMAGE_SUFFIXES) or _opens(file)]


def _opens(file: str) -> bool:
    try:
        open_image(file).close()
    except Unreadable:
        return False
    return True


def _walk(folder: str, prefix: str, above: tuple[str, ...]) -> Iterator[tuple[str, str]]:
    real = os.path.realpath(folder)
    if real in above:  # a link back up the tree
        return
    for item in list(os.scandir(folder)):
        if item.name.startswith((".", "~$")) or item.name.lower() in _CLUTTER:
            continue
        name = prefix + item.name.encode(errors="backslashreplace").decode()
        if item.is_dir():
            yield from _walk(item.path, f"{name}/", (*above, real))
        elif item.is_file() or (item.is_symlink() and not Path(item.path).exists()):
            yield name, item.path


def _with_archives(tree: Tree, unpacker: Unpacker, depth: int, named: bool = True) -> Tree:
    """Open archives as folders, unless they lie beside the images, as the download that was unpacked does."""
    if sum(name.lower().endswith(IMAGE_SUFFIXES) for name in tree) > 5:
        return tree
    opened = {name: file for name, file in tree.items() if not is_archive(name)}
    for name in sorted(tree.keys() - opened.keys()):
        inside = _walk(str(unpacker.unpack(Path(tree[name]), depth + 1)), f"{name}/" if named else "", ())
        opened |= _with_archives(dict(inside), unpacker, depth + 1)
    return opened
