"""In a browser: ten views on a screen, and the tools to mend and measure them with."""

import csv
import json

import jsonschema
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import stic
from planes.geometry import Plane
from planes.grids import AffineGrid
from planes.metrics import angle_deg
from planes.views import VIEWS
from stic.datasets.dataset import read_dataset
from stic.io.annotations import read_annotations
from stic.io.markups import Mark, read_marks, write_marks
from tests import scanners
from tests.browsers import until

BAR_MM = 20


def plane_of(cut):
    return Plane(*(cut[name] for name in ("center_mm", "normal", "x_axis")), size_mm=cut["size_mm"])


def place_in(plane, point):
    return (point - plane.center_mm) @ np.column_stack([plane.x_axis, plane.y_axis]) / plane.size_mm


@pytest.fixture
def bar(tmp_path):
    """A dataset of a bright bar of known length, which fades through 40 quick phases, labelled as "Crème"."""
    data = np.full((40, 16, 80, 120), 30, np.uint8)
    data[:, :, 30:50, 30:70] = 240 - 4 * np.arange(40)[:, None, None, None]
    volume = stic.Volume(data, AffineGrid.from_spacing((120, 80, 16), (BAR_MM / 40, 0.6, 0.7)), 10)
    stic.save(volume, tmp_path / "bar.nrrd")
    plane = Plane(volume.center_mm, (0, 0, 1), (1, 0, 0), "CRÈME", size_mm=60)
    write_marks(tmp_path / "bar.mrk.json", [Mark(plane, "placed blind")])
    (tmp_path / "dataset.csv").write_text("volume,labels\nbar.nrrd,bar.mrk.json\n")
    return tmp_path


def at_the_bar(you):
    you.picture(10).click()
    you.press("f")
    return you.picture(10)


def test_ten_views_beat_together_on_a_small_screen(phantom, tmp_path, reader):
    names = [f"a very long name of a study that goes on and on, until it ends in {end}.nrrd" for end in "12"]
    short = phantom.volume.resampled(AffineGrid((110, 82, 66), phantom.volume.grid.affine))
    for name in names:
        stic.save(short, tmp_path / name)
    you, found = reader(tmp_path), stic.find_all(short)
    you.cut(you.picture())
    boxes = [panel.bounding_box() for panel in you.page.locator(".panel").all()]
    assert len(boxes) == 10 and all(b["x"] + b["width"] <= 1024 and b["y"] + b["height"] < 768 for b in boxes)
    assert min(box["height"] for box in boxes) > 160
    missing = [one.reason for one in found.values() if not one]
    assert missing and you.page.locator(".missing:visible p").all_text_contents() == missing
    you.page.locator(".missing:visible [value=absent]").first.click()
    assert [*you.chips().values()].count("absent") == 1
    you.press("1")
    you.sees("#verdict", str(found.quality))
    you.cut(you.picture())
    you.press("Space")
    phases = "[...document.querySelectorAll('canvas[data-frames]')].map((canvas) => canvas.dataset.phase)"
    for phase in "12":  # the strip and the cuts too
        assert until(lambda: set(shown := you.page.evaluate(phases)) == {phase} and len(shown)) == 19 - len(missing)  # noqa: B023
    assert you.page.locator("#worklist span").first.evaluate("name => name.scrollWidth <= name.clientWidth")
    you.press("f")
    expect(you.page.locator(".panel:visible h3")).to_have_text(["A4C"])
    assert you.picture().bounding_box()["width"] > 320


def test_outlines_and_flow_lie_over_their_chambers(phantom, tmp_path, reader):
    left = np.array([phantom.structures(phase) == 1 for phase in range(4)])
    scanners.with_power_doppler(tmp_path / "a.vol", phantom.volume, (200 * left).astype(np.uint8))
    you = reader(tmp_path)
    you.press("f . v o")
    you.cut(you.picture())
    picture = you.pixels(you.picture()).astype(int)
    flow = np.argwhere(picture[..., 0] > picture[..., 2] + 60) / len(picture)

    def left_ventricle():
        overlay = you.pixels(you.page.locator(".panel .overlay").first)
        outline = np.argwhere((np.abs(overlay - np.array([255, 107, 94, 255])) < [9, 9, 9, 128]).all(2)) / len(overlay)
        return len(outline) and [outline.min(0), outline.max(0)]

    assert np.abs(np.subtract(until(left_ventricle), [flow.min(0), flow.max(0)])).max() < 0.06
    you.save("Nothing to save")


def test_dragging_a_landmark_moves_every_view_that_depends_on_it(scans, reader):
    you, found = reader(scans), stic.find_all(scans / "<i>one.dcm")
    with you.page.expect_response("**/landmarks"):
        you.press("l")
    outflow = plane_of(you.cut(you.picture(4)))
    start = place_in(outflow, apex := found.landmarks_mm["apex"])
    you.drag(you.picture(4), start, start + [0.06, 0])
    target = apex + 0.06 * outflow.size_mm * outflow.x_axis
    until(lambda: abs(plane_of(you.cut(you.picture())).height(target)) < 0.2)
    you.save()
    labels = read_dataset(scans / "dataset.csv")[0].labels
    moved = {view: mark.finding for view, mark in read_marks(labels).items()}
    assert set(moved) == {view.name for view in VIEWS if "apex" in view.landmarks} - {"LVOT"}  # it stayed in that
    assert all(abs(plane.height(target)) < 0.3 < angle_deg(plane, found[view]) for view, plane in moved.items())
    assert np.linalg.norm(read_annotations(labels).landmarks["apex"] - target) < 0.4
    you.press("z")
    assert set(you.chips().values()) == {"predicted"}


def test_a_caliper_is_right_to_a_pixel_at_any_zoom_and_mirrored(bar, reader):
    you = reader(bar)
    canvas = at_the_bar(you)
    you.press("t")
    for number, keys in enumerate(["- -", "= = = =", "m = = ="]):
        you.press(keys)
        cut = you.cut(canvas)
        row = you.pixels(canvas)[cut["pixels"] // 2, :, 0]
        first, last = np.flatnonzero(row > 133)[[0, -1]]
        you.drag(canvas, *((edge / cut["pixels"] - 0.5, 0) for edge in (first, last + 1)))
        value = you.page.locator("#measures li button").first
        expect(value).to_contain_text("mm")
        assert float(value.text_content().split()[0]) == pytest.approx(BAR_MM, abs=cut["size_mm"] / cut["pixels"]), (
            number
        )
        you.press("Backspace")


def test_drawings_are_saved_and_reach_the_table_of_measures(run, bar, reader, real_data):
    you = reader(bar, "ana")
    canvas = at_the_bar(you)
    you.press("t")
    you.drag(canvas, (-0.25, -0.4), (0.1, -0.4))
    you.drag(canvas, (0.1, -0.4), (0.25, -0.4))  # by its end
    you.page.fill("#measures input", "=width")
    you.press("Enter t")
    for place in (-0.4, 0.4), (-0.4, 0.2), (-0.2, 0.4):
        you.click(canvas, place)
    you.press("t")
    you.drag(canvas, (0, 0.2), (0.4, 0.2))
    you.click(canvas, (0.3, 0.3))
    you.press("t")
    you.drag(canvas, (-0.1, -0.3), (-0.1, 0))
    trace = you.page.locator("#m-mode canvas")
    expect(trace).to_be_visible()
    until(lambda: np.array_equal(you.pixels(trace)[-1, :, 0], np.tile(240 - 4 * np.arange(40), 2)))
    assert (you.pixels(trace)[0, :, 0] == 30).all()
    you.save()
    you.page.reload()
    expect(you.page.locator("#measures li")).to_have_count(4)

    labels = read_dataset(bar / "dataset.csv")[-1].labels
    schema = json.loads((real_data / "markups-schema-v1.0.3.json").read_text())
    jsonschema.validate(json.loads(labels.read_text()), schema)
    assert run("measure", bar / "dataset.csv", "--out", bar / "out").code == 0
    [row] = csv.DictReader((bar / "out/measures.csv").read_text().splitlines())
    expected = {"=width length_mm": 30, "CRÈME angle 1 angle_deg": 45}
    expected |= {"CRÈME ellipse 1 long_axis_mm": 24, "CRÈME ellipse 1 area_mm2": np.pi * 12 * 6}
    assert {name: float(row[f"ana: {name}"]) for name in expected} == pytest.approx(expected, rel=0.03)


def test_one_key_each_goes_to_end_diastole_and_end_systole(scans, reader):
    you, measures = reader(scans), stic.measure(scans / "<i>one.dcm")["measures"]
    for key, name in ("b", "end_diastole_phase"), ("h", "end_systole_phase"):
        with you.page.expect_response("**/ends"):
            you.press(key)
        expect(you.page.locator("#phase")).to_have_value(str(measures[name]))


def test_an_export_is_what_the_screen_shows(bar, reader):
    you = reader(bar)
    canvas = at_the_bar(you)
    you.press("] ] ' = = m q")
    you.cut(canvas)
    screen = Image.fromarray(you.pixels(canvas)[..., 0]).resize((600, 600), Image.Resampling.BILINEAR)
    exported = []
    for key in "ec":
        with you.page.expect_download() as download:
            you.press(key)
        exported.append(Image.open(download.value.path()))
    assert download.value.suggested_filename == "bar-CRÈME.gif" and exported[1].n_frames == 40
    difference = np.abs(np.asarray(exported[0].convert("L"), int) - screen)
    assert difference[50:520].mean() < 1 and difference[:40, :100].max() > 100  # the name


def test_undo_takes_back_one_gesture_and_a_cuts_line_follows_the_pointer(scans, reader):
    you = reader(scans)
    start = plane_of(you.cut(you.picture()))
    for keys, height in ("Shift+W Shift+W Shift+W z", 2.5), ("z z", 0), ("y Control+Shift+Z", 2.5), ("z z", 0):
        you.press(keys)
        assert start.height(you.cut(you.picture())["center_mm"]) == pytest.approx(height, abs=1e-6)
    across = you.page.locator("#across")
    still = you.cut(across)
    for grabbed, dropped in ((0.02, 0), (0.04, 0.1)), ((0.4, 0.1), (0.35, -0.05)):
        you.drag(across, grabbed, dropped)
        cut = plane_of(you.cut(across))
        under_pointer = cut.center_mm + cut.size_mm * (dropped[0] * cut.x_axis + dropped[1] * cut.y_axis)
        assert you.cut(across) == still and abs(plane_of(you.cut(you.picture())).height(under_pointer)) < 0.4
