"""The viewer's server and its label book, without a browser."""

import codecs
import csv
import io
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import httpx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import stic
from stic.datasets.dataset import Entry, read_dataset
from stic.io.markups import Mark
from stic.io.table import read_table
from stic.io.table_edit import Sheet
from stic.viewer.labelbook import LabelBook, Labels
from tests.browsers import served, workspace_of


@contextmanager
def viewer(*arguments):
    command = [sys.executable, "-m", "stic", "view", "--no-browser", *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            yield child.stdout.readline().strip()
        finally:
            child.kill()


def client(address):
    return httpx.Client(base_url=address, timeout=60, trust_env=False)


def test_it_answers_only_its_own_page(scans):
    with viewer(scans) as address, client(address) as http:
        root = address.rsplit("/", 2)[0]
        assert root.startswith("http://127.0.0.1:")
        assert [http.get(url).status_code for url in (root, f"{root}/wrong/setup", "setup")] == [403, 403, 200]
        assert http.get("worklist", headers={"Host": "example.test"}).status_code == 400
        assert {http.get(path).status_code for path in ("two.dcm", "..%2Fserver.py", "cases/2/open")} == {404}
        assert http.post(f"cases/{http.get('worklist').json()[0]['id']}/slices", content="[").status_code == 400
        page = http.get("main.js")
    assert page.headers["content-type"].startswith("text/javascript") and page.headers["cache-control"] == "no-store"


def test_a_blind_server_gives_nothing_of_the_models(scans):
    sighted = workspace_of(scans, "ana")
    sighted.save(0, Labels({"A4C": Mark(sighted.case(0).beneath["A4C"].finding, "accepted")}))
    with served(scans, "ana", blind=True) as address, client(address) as http:
        items = http.get("worklist").json()
        case = http.get(f"cases/{items[0]['id']}/open").json()
        assert {http.get(f"cases/{items[0]['id']}/{name}").status_code for name in ("landmarks", "ends")} == {404}
    assert {item["confidence"] for item in items} == {None} and case["quality"] is None
    assert not case["labels"] and not any(view["plane"] for view in case["beneath"])
    workspace_of(scans, "ana", blind=True).save(0, Labels(revision=case["revision"]))
    assert sighted.case(0).labels.marks["A4C"].status == "accepted"


def test_a_batch_opens_least_confident_first_and_lists_what_has_gone(run, scans):
    run("batch", scans, "--out", scans / "out")
    recorded = [json.loads(path.read_text())["planes"] for path in scans.glob("out/volumes/*/planes.json")]
    means = sorted(np.mean([plane["confidence"] for plane in one]) for one in recorded)
    assert [item.confidence for item in workspace_of(scans / "out").items()] == means
    (scans / "two.dcm").unlink()
    assert "no such file" in {item.name: item.problem for item in workspace_of(scans / "out").items()}["two.dcm"]


def test_readers_who_save_at_once_lose_no_row(tmp_path):
    def label(reader):
        book = LabelBook(tmp_path / "dataset.csv", reader)
        for entry in (Entry(f"{n}.dcm", tmp_path / f"{n}.dcm") for n in range(8)):
            book.save(entry, Labels({"TAS": Mark(stic.NotFound("TAS", ""), "absent", reader)}, diagnosis="normal"))

    with ThreadPoolExecutor() as pool:
        list(pool.map(label, ["ana", "ben", "cy"]))
    assert len(read_dataset(tmp_path / "dataset.csv")) == 24


def test_a_blind_reader_leaves_the_labs_diagnosis_for_the_next(scans):
    (scans / "lab.csv").write_text("volume,diagnosis\ntwo.dcm,fallot\n")
    workspace_of(scans / "lab.csv", "ana", blind=True).save(0, Labels(diagnosis="vsd"))
    assert workspace_of(scans / "lab.csv", "ben", blind=True).case(0).labels.diagnosis == "fallot"


CELLS = st.text("aé -2.=,;\t\"\n'", max_size=6)


@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=4),
    st.sampled_from(",;\t"),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([("utf-8", b""), ("utf-8", codecs.BOM_UTF8), ("cp1252", b""), ("utf-16-be", codecs.BOM_UTF16_BE)]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.integers(-1, 3),
)
def test_an_edit_changes_no_other_cell(tmp_path_factory, notes, separator, line_end, code, quoting, row):
    def written(rows):
        csv.writer(text := io.StringIO(), delimiter=separator, lineterminator=line_end, quoting=quoting).writerows(rows)
        return code[1] + text.getvalue().encode(code[0])

    def cells_of(content):
        return [
            *csv.reader(io.StringIO(content.removeprefix(code[1]).decode(code[0]), newline=""), delimiter=separator)
        ]

    rows = [["Né", "Volume", "Own Note"], *([first, "x", second] for first, second in notes)]
    (path := tmp_path_factory.getbasetemp() / "edited.csv").write_bytes(written(rows))
    row = None if row < 0 else row % len(notes)
    Sheet.read(path, "volume").put(row, {"volume": "y", "reader": 'Zoë, "Z"'})
    expected = [[*rows[0], "reader"], *([*cells, ""] for cells in rows[1:]), *[[""] * 4] * (row is None)]
    expected[-1 if row is None else row + 1][1::2] = "y", 'Zoë, "Z"'
    assert cells_of(path.read_bytes()) == expected and path.read_bytes().startswith(code[1])
    assert read_table(path, ["volume"]).rows[-1 if row is None else row]["reader"] == 'Zoë, "Z"'


def test_a_letter_that_the_datasets_encoding_lacks_is_refused(tmp_path):
    (tmp_path / "a.csv").write_bytes(content := "volume,site\nx,Orléans\n".encode("cp1252"))
    with pytest.raises(stic.InputError, match="no way to hold 'Ł'"):
        Sheet.read(tmp_path / "a.csv", "volume").put(0, {"reader": "Łucja"})
    assert (tmp_path / "a.csv").read_bytes() == content
