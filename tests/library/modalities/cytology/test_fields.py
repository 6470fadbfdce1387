"""Pictures as microscopes save them, and what is found in them."""

import io
import json

import cv2
import numpy as np
import pytest
import skimage.data
import tifffile
from PIL import Image

import overread
from benchmarks.nucleus_scores import aji_and_f1
from overread import Case, File
from overread.modalities.cytology import network
from tests import samples
from tests.cytology_samples import case_of, labels_of, smear, table_of
from tests.samples import encoded

PICTURE, CENTRES = smear()
PIXELS = np.asarray(PICTURE)


def measure(*contents, **options):
    return overread.measure("cytology", Case("a", [File(f"{n}.tif", c) for n, c in enumerate(contents)]), options)


def tiff(pixels=PIXELS, **keywords):
    tifffile.imwrite(file := io.BytesIO(), pixels, **keywords)
    return file.getvalue()


@pytest.fixture(scope="module")
def plain():
    return measure(encoded(PICTURE))


def test_the_outputs_agree_on_each_nucleus(plain):
    table, labels = table_of(plain), labels_of(plain)
    outlines = json.loads(plain.pictures["outlines.geojson"])["features"]
    assert (labels.dtype, labels.shape) == (np.uint16, PIXELS.shape[:2])
    assert len(table) == len(outlines) == plain.scalars["nuclei"] == len(CENTRES)
    assert sorted(labels[tuple(CENTRES.astype(int).T[::-1])]) == list(table.nucleus)
    np.testing.assert_allclose(np.bincount(labels.ravel())[1:], table.area, rtol=0.03)
    rings = np.float32([each["geometry"]["coordinates"][0][:-1] for each in outlines])
    np.testing.assert_allclose(rings.mean(axis=1), table[["x_px", "y_px"]], atol=0.2)
    assert plain.scalars["mean radius"] == pytest.approx(10.5, rel=0.08)
    assert (plain.scalars["mean radius um"], "pixel size" in plain.missing["mean radius um"]) == (None, True)


@pytest.mark.parametrize(
    "content",
    [
        tiff(compression="zlib", tile=(64, 64)),
        tiff(PIXELS.astype(np.uint16) * 257),
        tiff((PIXELS / 255 * 4095).round().astype(np.uint16)),
        tiff(np.moveaxis(PIXELS, 2, 0).astype(np.uint16) * 257, photometric="rgb", planarconfig="separate"),
        cv2.imencode(".png", PIXELS[..., ::-1].astype(np.uint16) * 257)[1].tobytes(),
        encoded(PICTURE.convert("RGBA"), dpi=(300, 300)),
    ],
    ids=["tiled", "16 bits", "12 bits", "planes", "16-bit PNG", "alpha and a printer's dpi"],
)
def test_any_way_of_saving_gives_the_same_numbers(plain, content):
    assert measure(content).scalars == plain.scalars


def test_grey_fields_give_the_same_nuclei_at_any_depth():
    grey = np.asarray(PICTURE.convert("L"))
    assert measure(tiff(grey)).scalars == measure(tiff(grey.astype(np.uint16) * 257)).scalars


@pytest.mark.parametrize(
    "content",
    [
        tiff(resolution=(40_000, 40_000), resolutionunit="CENTIMETER"),
        tiff(imagej=True, resolution=(4, 4), metadata={"unit": "micron"}),
        tiff(ome=True, metadata={"PhysicalSizeX": 250, "PhysicalSizeXUnit": "nm", "PhysicalSizeY": 250}),
        tiff(description="Aperio Image Library|AppMag = 40|MPP = 0.2500", metadata=None),
        encoded(PICTURE, dpi=(101_600, 101_600)),
    ],
    ids=["TIFF", "ImageJ", "OME", "Aperio", "PNG"],
)
def test_the_pixel_size_comes_from_the_file_or_the_option(plain, content):
    assert measure(content).scalars["mean area um"] == pytest.approx(plain.scalars["mean area"] / 16)
    assert measure(content, um_per_px=0.5).scalars["worst radius um"] == pytest.approx(
        plain.scalars["worst radius"] / 2
    )


@pytest.mark.parametrize("zoom", [0.4, 4])
def test_another_magnification_gives_the_same_nuclei(plain, zoom):
    found = measure(encoded(PICTURE.resize((round(288 * zoom),) * 2, Image.LANCZOS))).scalars
    assert found["nuclei"] == len(CENTRES)
    assert found["mean radius"] / zoom == pytest.approx(plain.scalars["mean radius"], rel=0.1)


@pytest.mark.parametrize(("mode", "radius"), [("RGB", 7), ("L", 10)])
def test_cells_that_lie_apart_are_not_taken_for_leukocytes(mode, radius):
    counts = [measure(encoded(smear(seed, radius)[0].convert(mode))).scalars["nuclei"] for seed in range(3)]
    assert np.mean(counts) > 0.9 * len(CENTRES)


def test_a_nucleus_on_the_edge_is_shown_but_not_measured():
    cut = overread.measure("cytology", case_of(PICTURE.crop((round(CENTRES[:5, 0].max()), 0, 288, 288))))
    table = table_of(cut)
    on_edge = table[table.nucleus.isin(labels_of(cut)[:, 0])]
    assert (set(on_edge.measured), on_edge.area.count()) == ({"cut by the edge"}, 0)
    assert (cut.scalars["nuclei"], cut.scalars["mean area"]) == (20, pytest.approx(table.area.mean(), rel=1e-4))


def test_several_fields_pool_their_nuclei():
    both = measure(encoded(PICTURE), encoded(smear(1, 13)[0]))
    table = table_of(both)
    assert (both.scalars["fields"], list(table.groupby("field").size())) == (2, [25, 25])
    assert both.scalars["worst area"] == pytest.approx(table.area.nlargest(3).mean(), rel=1e-4)
    assert "nuclei_2.png" in both.pictures


def test_tiles_leave_no_seams(monkeypatch):
    case = case_of(smear(2, side=640, spacing=27)[0])
    whole = overread.measure("cytology", case)
    monkeypatch.setattr(network, "TILE", 160)
    tiled = overread.measure("cytology", case)
    aji, f1 = aji_and_f1(labels_of(whole), labels_of(tiled))
    assert (whole.scalars["nuclei"] > 450, f1, aji > 0.995) == (True, 1, True)


@pytest.mark.parametrize(
    ("contents", "code"),
    [
        ([encoded(Image.new("RGB", (400, 300), "white"))], "too-few-nuclei"),
        ([encoded(Image.new("L", (400, 300)))], "too-few-nuclei"),
        ([encoded(PICTURE.crop((0, 0, 110, 110)))], "too-few-nuclei"),
        ([encoded(samples.portrait())], "too-few-nuclei"),
        ([encoded(Image.fromarray(skimage.data.page()))], "wrong-kind-of-image"),
        ([encoded(Image.fromarray(skimage.data.page()).resize((1152, 573)).rotate(7))], "wrong-kind-of-image"),
        ([encoded(PICTURE.crop((0, 0, 20, 200)))], "too-small"),
        ([encoded(Image.new("1", (11_000, 11_000)))], "too-large"),
        ([encoded(PICTURE)[:5000]], "damaged-file"),
        ([tiff(np.stack([PIXELS[..., 0]] * 5))], "several-pictures"),
        ([encoded(PICTURE, dpi=(101_600, 50_800))], "oblong-pixels"),
        ([encoded(PICTURE, dpi=(101_600,) * 2), encoded(PICTURE)], "mixed-scales"),
        ([encoded(PICTURE, dpi=(101_600,) * 2), encoded(PICTURE, dpi=(50_800,) * 2)], "mixed-scales"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_measured_is_rejected_with_its_cause(contents, code):
    with pytest.raises(overread.Rejected) as rejected:
        measure(*contents)
    assert rejected.value.code == code
