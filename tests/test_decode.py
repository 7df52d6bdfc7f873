import json
import struct
import zlib

import numpy as np
import pytest
from helpers import class_folders, encoded, picture, prepared, table_of, write
from PIL import Image, ImageCms

from pixelproof.core.errors import UserError
from pixelproof.images.decode import ImageRule, Unreadable, decode

RULE = ImageRule(24, 24)
IMAGE = picture(0)


def gap(content, expected=IMAGE, rule=RULE):
    return np.abs(decode(content, rule).pixels.astype(int) - np.asarray(expected)).mean()


def png_claiming(width, height):
    def chunk(kind, body):
        return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))

    header = struct.pack(">IIBBBBB", width, height, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", b"")


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF", "AVIF", "HEIF"])
def test_every_format_is_read(format):
    assert gap(encoded(IMAGE, format, **({} if format == "TIFF" else {"quality": 95}))) < 8


def test_bad_files_are_skipped_and_named(tmp_path):
    bad = {
        "empty.jpg": (b"", "empty"),
        "page.jpg": (b"<html>Not found</html>", "not an image"),
        "cut.jpg": (encoded(picture(1, 200), "JPEG")[:1500], "cut off"),
        "huge.png": (png_claiming(17_000, 17_000), "limit"),
        "huger.png": (png_claiming(90_000, 90_000), "limit"),
    }
    for name, (content, _) in bad.items():
        write(tmp_path / "red" / name, content)
    table = table_of(class_folders(tmp_path))
    for name, (_, reason) in bad.items():
        assert table[f"red/{name}"][1] == "skipped"
        assert reason in table[f"red/{name}"][2]


def test_it_stops_when_a_large_share_would_be_skipped(tmp_path):
    for number in range(30):
        write(tmp_path / "red" / f"bad{number}.jpg", b"")
    with pytest.raises(UserError, match=r"30 of 90 images cannot be used(.|\n)*max_skipped"):
        prepared(class_folders(tmp_path))


def test_files_are_read_by_content_whatever_their_name(tmp_path):
    names = {
        "a.jpg": "PNG",
        "b.jpg": "WEBP",
        "c.jpg": "GIF",
        "d.JPG": "JPEG",
        "e.jpeg": "JPEG",
        "f.jfif": "JPEG",
        "g": "PNG",
    }
    for number, (name, format) in enumerate(names.items()):
        write(tmp_path / "red" / name, encoded(picture(number), format))
    table = table_of(class_folders(tmp_path))
    assert all(table[f"red/{name}"][1] != "skipped" for name in names)


def test_stray_bytes_between_jpeg_segments():
    clean = encoded(IMAGE, "JPEG")
    at = clean.index(b"\xff\xdb")
    assert gap(clean[:at] + b"\x00\x12\x34" + clean[at:], decode(clean, RULE).pixels) == 0


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation(orientation, format):
    turn = Image.Transpose
    undo = [
        None,
        turn.FLIP_LEFT_RIGHT,
        turn.ROTATE_180,
        turn.FLIP_TOP_BOTTOM,
        turn.TRANSPOSE,
        turn.ROTATE_90,
        turn.TRANSVERSE,
        turn.ROTATE_270,
    ]
    upright, exif = IMAGE.resize((48, 32)), Image.Exif()
    exif[0x0112] = orientation
    stored = upright.transpose(undo[orientation - 1]) if orientation > 1 else upright
    content = encoded(stored, format, exif=exif.tobytes())
    assert gap(content, upright, ImageRule(32, 48)) < 10
    assert decode(content, RULE).size == (32, 48)


def test_damaged_exif_does_not_spoil_good_pixels():
    assert gap(encoded(IMAGE, "JPEG", quality=95, exif=b"Exif\0\0MM\0*\xff\xff\xff\xffgarbage")) < 8


@pytest.mark.parametrize(
    ("dtype", "top", "suffix"), [("uint16", 65535, "png"), ("uint16", 4095, "png"), ("float32", 1, "tif")]
)
def test_deep_images_share_the_training_splits_range(tmp_path, dtype, top, suffix):
    for split, name, share in (
        ("train", "dark", 0.25),
        ("train", "bright", 0.5),
        ("test", "dark", 0.25),
        ("test", "bright", 1),
    ):
        (tmp_path / split / name).mkdir(parents=True)
        for number in range(8):
            values = np.random.default_rng([number, len(name), len(split)]).random((16, 16)) * top * share
            Image.fromarray(values.astype(dtype)).save(tmp_path / split / name / f"{number}.{suffix}")
    data = prepared(tmp_path).data
    train = data.rows("train")
    bright, dark = (data.pixels[train[data.label[train] == label]].mean() for label in (0, 1))
    assert (bright, dark) == pytest.approx((128, 64), abs=8)
    assert data.facts.rule.levels[1] == pytest.approx(top / 2, rel=0.01)
    assert (decode(tmp_path / data.path[0], data.facts.rule).pixels == data.pixels[0]).all()


@pytest.mark.parametrize("ink", [0, 255])
def test_a_drawing_on_transparency_lies_on_mid_grey(ink):
    drawing = Image.new("RGBA", (24, 24), (ink, ink, ink, 0))
    drawing.paste((ink, ink, ink, 255), (8, 8, 16, 16))
    pixels = decode(encoded(drawing), RULE).pixels
    assert (pixels[0, 0, 0], pixels[12, 12, 0]) == (128, ink)


@pytest.mark.parametrize(
    ("mode", "format"), [("CMYK", "JPEG"), ("CMYK", "TIFF"), ("P", "PNG"), ("1", "PNG"), ("L", "PNG")]
)
def test_colour_modes(mode, format):
    assert gap(encoded(IMAGE.convert(mode), format), IMAGE.convert(mode).convert("RGB")) < 6


def test_a_colour_profile_is_applied():
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    assert gap(encoded(IMAGE, icc_profile=swapped), np.asarray(IMAGE)[..., ::-1]) < 2
    assert gap(encoded(IMAGE, icc_profile=b"nonsense")) == 0


def test_grey_and_colour_in_one_set(tmp_path):
    write(tmp_path / "red" / "grey.png", encoded(IMAGE.convert("L")))
    data = prepared(class_folders(tmp_path)).data
    assert (data.pixels[data.path == "red/grey.png"][0] == np.asarray(IMAGE.convert("L").convert("RGB"))).all()


@pytest.mark.parametrize("format", ["GIF", "TIFF"])
def test_the_first_frame_is_taken(format):
    assert gap(encoded(IMAGE, format, save_all=True, append_images=[picture(1)])) < 8


@pytest.mark.parametrize("size", [(1, 1), (8660, 5774), (20_000, 50)])
def test_extreme_sizes(size):
    content = encoded(Image.new("RGB", size, (200, 200, 200)), "JPEG")
    for resize in ("stretch", "pad", "crop"):
        assert decode(content, ImageRule(24, 24, resize)).pixels.max() == 200


def test_resizing_keeps_edges_by_default_and_a_crop_does_not_squash():
    """The notebooks compute a square crop, and then do not use it."""
    wide = np.full((20, 60, 3), 100, np.uint8)
    wide[:, :10] = wide[:, -10:] = 255
    stretched, padded, cropped = (
        decode(wide, ImageRule(20, 20, how)).pixels[..., 0] for how in ("stretch", "pad", "crop")
    )
    assert stretched[10, 0] == stretched[10, -1] == padded[10, 0] == 255
    assert padded[0].max() == 0
    assert (cropped == 100).all()
    assert decode(wide.swapaxes(0, 1), ImageRule(20, 20, "crop")).pixels[0, 0, 0] == 255  # the top of a portrait


@pytest.mark.parametrize("top", [1.0, 255.0])
def test_a_dark_float_array_stays_dark(top):
    dark = np.asarray(IMAGE) // 4
    assert gap(dark / 255 * top, dark) == 0


def test_an_array_that_is_no_image():
    with pytest.raises(Unreadable, match="shape"):
        decode(np.zeros(5), RULE)


def test_pngsuite_decodes_to_its_reference_pixels(real):
    files = sorted((real("formats") / "pngsuite" / "png").glob("*.png"))
    assert len(files) > 150
    for file in files:
        width, height = Image.open(file).size
        values = np.array(json.loads((file.parents[1] / "json" / f"{file.stem}.json").read_text()), float)
        rgba = values.reshape(height, width, 4) / (65535 if file.stem.endswith("16") else 255)
        expected = 255 * rgba[..., :3] * rgba[..., 3:] + 128 * (1 - rgba[..., 3:])
        assert np.abs(decode(file, ImageRule(height, width, levels=(0, 65535))).pixels - expected).max() <= 2, file.name


def test_the_exif_examples_come_out_upright(real):
    for kind in ("Landscape", "Portrait"):
        files = sorted((real("formats") / "exif").glob(f"{kind}_*.jpg"))
        assert len(files) >= 8
        assert max(gap(file, Image.open(files[1]).resize((24, 24))) for file in files) < 3
