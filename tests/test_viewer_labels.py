"""In a browser: labels are true, and safe."""

import codecs
import errno
import json
import os
import shutil
from contextlib import ExitStack

import numpy as np
import pytest
from playwright.sync_api import expect

import stic
from planes.metrics import angle_deg, distance_mm
from stic.datasets.dataset import read_dataset
from stic.io.markups import Mark, read_marks, write_marks
from tests.browsers import READY, Firefox, served, until

ENTER = "\ue007"


def saved(dataset):
    """By volume and reader: each view's status."""
    statuses = {}
    for row in (row for row in read_dataset(dataset) if row.labels):
        statuses[row.name, row.columns.get("reader", "")] = {v: m.status for v, m in read_marks(row.labels).items()}
    return statuses


def test_correct_save_reload_and_evaluate(run, scans, reader):
    you = reader(scans, "Zoë")
    requests = []
    you.page.on("request", lambda request: requests.append(request.url))
    you.sees("#name", "<i>one.dcm")
    you.picture().click()
    assert you.chips()["A4C"] == "predicted"
    you.drag(you.picture(), (0, 0), (0.1, 0))
    you.press("w w w w w z 3 x")
    you.page.fill("#diagnosis", "=vsd")
    you.save()

    (entry,) = read_dataset(scans / "dataset.csv")
    assert saved(scans / "dataset.csv") == {("<i>one.dcm", "Zoë"): {"A4C": "adjusted", "TAS": "absent"}}
    volume, label = entry.load(), read_marks(entry.labels)["A4C"].finding
    predicted = stic.find(volume, "A4C")
    assert entry.diagnoses == ("=vsd",)
    assert angle_deg(label, predicted) == pytest.approx(5.7, abs=0.4)
    assert distance_mm(label, predicted) == pytest.approx(1, abs=0.05)

    you.page.reload()
    you.wait()
    assert [*you.chips().values()] == ["adjusted", "predicted", "absent", *["predicted"] * 7]
    you.press(".")
    size, phase = you.cut(you.picture())["pixels"], int(you.page.input_value("#phase"))
    expected = volume.reslice(label, size, label.size_mm / size)[phase]
    assert np.abs(you.pixels(you.picture())[..., 0] - expected).max() < 0.51
    you.press("Enter")
    you.sees("#name", "two.dcm")
    assert read_marks(entry.labels)["TVV"].status == "accepted"
    assert all(url.startswith(you.page.url.partition("#")[0]) for url in requests)
    assert json.loads(run("evaluate", scans / "dataset.csv", "--json").out)["views"]["A4C"]["angle_deg"] > 5


def test_the_main_flow_in_firefox(scans, tmp_path_factory):
    program = shutil.which("firefox-esr") or shutil.which("firefox") or pytest.skip("Firefox is not installed")
    with served(scans) as address, Firefox.started(program, tmp_path_factory.mktemp("profile")) as firefox:

        def text(selector):
            return firefox.evaluate(f"document.querySelector('{selector}').textContent")

        firefox.goto(address)
        until(lambda: firefox.evaluate("document.querySelector('.picture')?.dataset.frames") == "4")
        box = firefox.evaluate("document.querySelector('.picture').getBoundingClientRect()")
        x, y = round(box["x"] + box["width"] / 2), round(box["y"] + box["height"] / 2)
        start, end = ({"type": "pointerMove", "x": x + way, "y": y} for way in (0, 20))
        drag = start, {"type": "pointerDown", "button": 0}, end, {"type": "pointerUp", "button": 0}
        firefox.perform("pointer", *drag)
        firefox.press("t")
        firefox.perform("pointer", *drag)
        until(lambda: "mm" in text("#measures"))
        firefox.press(f"2w3x{ENTER}")
        until(lambda: text("#name") == "two.dcm" and firefox.evaluate(READY))
        firefox.press(ENTER)
        until(lambda: text("#message") == "The list is finished.")
    one, two = saved(scans / "dataset.csv").values()
    assert [one[view] for view in ("A4C", "TVV", "TAS", "LVOT")] == ["adjusted", "adjusted", "absent", "accepted"]
    assert set(two.values()) == {"accepted"}


def test_a_save_changes_only_its_own_cells(scans, reader):
    lines = ["Our cohort;;;", "Volume;Z-Score;Labels;Diagnosis", "two.dcm; -2.7;;=Fallot", '<i>one.dcm;"+1;5";;VSD', ""]
    (scans / "lab.csv").write_bytes(codecs.BOM_UTF8 + "\r\n".join(lines).encode())
    you = reader(scans / "lab.csv")
    you.press("j")
    you.sees("#name", "one.dcm")
    you.wait()
    you.press("a")
    you.save()
    (name,) = (path.name for path in scans.glob("labels/*.json"))
    lines[3] = f'<i>one.dcm;"+1;5";labels/{name};VSD'
    assert (scans / "lab.csv").read_bytes() == codecs.BOM_UTF8 + "\r\n".join(lines).encode()


def test_looking_changes_nothing(scans, reader):
    you = reader(scans)
    before = you.cut(you.picture())
    you.drag(you.picture(), (0.3, 0), (0.2, 0.2), "Shift")
    you.drag(you.picture(), (0, 0), (0.1, 0.1), "Control")
    you.press("m q Control+ArrowLeft w s")
    you.page.mouse.wheel(200, 8)
    you.picture().dispatch_event("wheel", {"deltaY": -100, "ctrlKey": True})
    you.point_at(you.picture(), (0, 0))
    you.page.mouse.down()
    you.point_at(you.picture(), (0.1, 0))
    you.picture().dispatch_event("pointerdown", {"isPrimary": False, "pointerType": "touch"})
    you.page.mouse.up()
    you.page.focus("#contrast")
    you.press("ArrowRight ArrowRight")
    after = you.cut(you.picture())
    assert you.page.input_value("#contrast") == "2" and after["size_mm"] < before["size_mm"]
    assert np.dot(before["normal"], after["normal"]) == pytest.approx(-1) and after["center_mm"] != before["center_mm"]
    you.save("Nothing to save")
    assert set(you.chips().values()) == {"predicted"}

    you.press("w")  # a plane that is moved is saved as it is shown
    you.save()
    label = read_marks(read_dataset(scans / "dataset.csv")[0].labels)["A4C"].finding
    assert np.allclose([label.normal, label.x_axis], [after["normal"], after["x_axis"]])
    you.press("m g")
    you.save()
    assert np.allclose(read_marks(read_dataset(scans / "dataset.csv")[0].labels)["A4C"].finding.normal, -label.normal)


def test_nothing_is_saved_until_it_is_placed_and_mistakes_can_be_mended(scans, reader):
    you, dataset = reader(scans), scans / "dataset.csv"
    you.press("2 x p")
    you.name_view("n", "short axsi")
    you.sees("#selected", "SHORT AXSI")
    you.press("a")
    you.sees("#message", "Move it into place")
    you.save("Nothing to save. TVV, SHORT AXSI will be saved once moved")
    you.press("w 1 a 3 x")
    you.save()
    assert saved(dataset)["<i>one.dcm", ""] == {"SHORT AXSI": "adjusted", "A4C": "accepted", "TAS": "absent"}

    you.page.reload()
    you.wait()
    you.picture(10).click()
    you.name_view("F2", "4 chamber")
    you.sees("#message", "A4C has a label already")
    you.name_view("F2", "short axis")
    you.sees("#selected", "SHORT AXIS")
    you.press("3 u")
    you.save()
    assert saved(dataset)["<i>one.dcm", ""] == {"SHORT AXIS": "adjusted", "A4C": "accepted"}
    you.picture(10).click()
    you.press("u")
    you.save()
    assert saved(dataset)["<i>one.dcm", ""] == {"A4C": "accepted"}
    assert len(you.chips()) == 10 and you.chips()["TAS"] == "predicted"


def test_blind_readers_never_meet(run, scans, reader):
    assert "--reader" in run("view", scans, "--blind").err
    (dataset := scans / "lab.csv").write_text("volume,site\ntwo.dcm,north\n")
    ana, ben = (reader(dataset, name, blind=True) for name in ("ana", "ben"))
    for you, diagnosis in (ana, "vsd"), (ben, "normal"):
        you.press("p w")
        you.page.fill("#diagnosis", diagnosis)
        you.save()
    cy = reader(dataset, "cy", blind=True)
    assert cy.page.input_value("#diagnosis") == "" and set(cy.chips().values()) == {"unlabelled"}
    cy.press("o")
    cy.sees("#message", "Blind mode shows nothing")
    assert not cy.page.text_content("#verdict") and cy.page.locator(".sighted:visible").count() == 0
    rows = [[row.columns[name] for name in ("reader", "diagnosis", "site")] for row in read_dataset(dataset)]
    assert rows == [["ana", "vsd", "north"], ["ben", "normal", "north"]]
    assert [*saved(dataset).values()] == [{"A4C": "placed blind"}] * 2


def test_edits_outlast_a_conflict_and_a_restart(scans, reader):
    with ExitStack() as first_run:
        address = first_run.enter_context(served(scans))
        you, other_tab = reader(address=address), reader(address=address)
        other_tab.press("3 x")
        other_tab.save()
        you.press("w")
        you.save("changed elsewhere")
        assert (you.chips()["A4C"], you.chips()["TAS"]) == ("adjusted", "absent")
        you.save()
    you.press("2 x")
    you.save("Your edits are still here")
    shutil.copy(scans / "two.dcm", scans / "0 came meanwhile.dcm")
    with served(scans) as again:
        you.save()
    assert again != address
    assert saved(scans / "dataset.csv") == {("<i>one.dcm", ""): {"TAS": "absent", "A4C": "adjusted", "TVV": "absent"}}


def test_no_edit_can_be_made_while_the_next_volume_opens(scans, reader):
    you, held = reader(scans), []
    you.page.route("**/open", lambda route: held.append(route))
    you.press("Enter")
    until(lambda: you.page.wait_for_timeout(10) or held)
    you.press("w x Enter")
    you.drag(you.picture(), (0, 0), (0.2, 0))
    assert set(you.chips().values()) == {"accepted"}
    held[0].continue_()
    you.sees("#name", "two.dcm")
    assert "accepted" not in you.chips().values() and len(saved(scans / "dataset.csv")) == 1


@pytest.mark.parametrize("way", ["reader", "labels", "batch"])
def test_existing_labels_are_shown_but_not_copied(run, scans, reader, way):
    plane = stic.find(scans / "two.dcm", "A4C")
    write_marks(scans / "old.mrk.json", [Mark(plane, "placed blind")])
    (source := scans / "lab.csv").write_text("volume,labels,reader,diagnosis\ntwo.dcm,old.mrk.json,ana,vsd\n")
    if way == "batch":
        assert run("batch", source, "--out", source := scans / "out").code == 0
    you = reader(source, "ben" * (way == "reader"), labels=scans / "new" if way == "labels" else None)
    assert you.chips()["A4C"] == "by ana" and you.page.input_value("#diagnosis") == "vsd"
    you.sees("#worklist", "labelled")
    you.press("3 x")
    you.save()
    book = {"reader": source, "labels": scans / "new/dataset.csv", "batch": scans / "out/dataset.csv"}[way]
    assert [*saved(book).values()][-1] == {"TAS": "absent"}


def test_two_datasets_in_a_folder_keep_their_own_labels(scans, reader):
    for name, keys in ("a.csv", "a"), ("b.csv", "x"):
        (scans / name).write_text("volume\ntwo.dcm\n")
        you = reader(scans / name)
        you.press(keys)
        you.save()
    assert [saved(scans / name)["two.dcm", ""] for name in ("a.csv", "b.csv")] == [
        {"A4C": "accepted"},
        {"A4C": "absent"},
    ]


def test_a_partly_done_volume_is_returned_to_and_the_list_ends(scans, reader):
    you = reader(scans)
    you.press("j")
    you.sees("#name", "two.dcm")
    you.wait()
    you.press("a")
    you.save()
    you.sees("#worklist .current", "partly done")
    later = reader(scans)
    later.sees("#name", "two.dcm")
    later.sees("#progress", "0 / 2")
    for _ in range(2):
        later.press("Enter")
        later.sees("#message", "The list is finished. Volumes that are not fully labelled: 1.")
        later.wait()
    later.sees("#worklist .current", "two.dcm✓")


def test_faulty_rows_say_what_is_wrong_and_enter_goes_past_them(scans, reader):
    stic.save(stic.load(scans / "two.dcm"), scans / "cut.nii.gz")
    (scans / "cut.nii.gz").write_bytes((scans / "cut.nii.gz").read_bytes()[:900_000])  # its header is whole
    (scans / "bad.mrk.json").write_text('{"markups": [')
    rows = ["volume,labels", "cut.nii.gz", "gone.dcm", "<i>one.dcm,bad.mrk.json", "two.dcm"]
    (scans / "lab.csv").write_text("\n".join(rows))
    you = reader(scans / "lab.csv")
    you.sees("#failure", "Copy or export it again")
    reasons = ["Copy or export it again", "no such file", "bad.mrk.json: not a valid"]
    expect(you.page.locator("#worklist small")).to_contain_text(reasons)
    you.press("Enter")
    you.sees("#name", "two.dcm")
    assert you.chips()["A4C"] == "predicted"


def test_a_locked_dataset_or_a_full_disk_loses_nothing(scans, reader, monkeypatch):
    (dataset := scans / "lab.csv").write_text("volume\ntwo.dcm\n")
    (lock := scans / ".~lock.lab.csv#").touch()
    you = reader(dataset)
    you.press("w")
    you.save("lab.csv is read-only, or open in a spreadsheet")
    assert dataset.read_text() == "volume\ntwo.dcm\n" and not [*scans.glob("labels/*")]
    lock.unlink()
    you.save()

    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    you.press("3 x")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_room)
        you.save("The disk is full")
    assert saved(dataset)["two.dcm", ""] == {"A4C": "adjusted"}
    you.save()
    assert saved(dataset)["two.dcm", ""] == {"A4C": "adjusted", "TAS": "absent"}
