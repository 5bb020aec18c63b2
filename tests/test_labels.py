import json
from dataclasses import replace

import jsonschema
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stic.datasets.dataset import read_dataset
from stic.datasets.subjects import labelled_subjects
from stic.errors import InputError
from stic.io.markups import read_marks, write_marks
from stic.io.table import read_table, write_table
from tests import scanners


def test_markups_round_trip(tmp_path):
    four, belly = scanners.some_marks()
    write_marks(tmp_path / "a.mrk.json", [four, belly])
    marks = read_marks(tmp_path / "a.mrk.json")
    assert marks["TAS"] == belly and (marks["A4C"].status, marks["A4C"].reader) == ("accepted", "Zoë")
    assert np.allclose(marks["A4C"].finding.frame, four.finding.frame) and marks[
        "A4C"
    ].finding.size_mm == pytest.approx(50)


def test_markups_pass_slicers_schema(tmp_path, real_data):
    write_marks(tmp_path / "a.mrk.json", scanners.some_marks())
    schema = json.loads((real_data / "markups-schema-v1.0.3.json").read_text())
    assert not list(jsonschema.Draft7Validator(schema).iter_errors(json.loads((tmp_path / "a.mrk.json").read_text())))


@pytest.mark.parametrize(
    ("markup", "points"),
    [
        ({}, [[1, 2, 5], [4, 2, 5], [1, 7, 5]]),
        ({"planeType": "PlaneFit"}, [[0, 0, 5], [2, 0, 5], [0, 4, 5], [2, 4, 5]]),
        ({"planeType": "pointNormal", "baseToNode": np.eye(4).ravel().tolist(), "normal": [1, 0, 0]}, [[1, 2, 5]]),
        ({"coordinateSystem": "RAS"}, [[-1, -2, 5], [4, 2, 5], [1, 7, 5]]),
        ({"objectToBase": [-1, 0, 0, 0, 0, -1, 0, 0, 0, 0, 1, 2, 0, 0, 0, 1]}, [[1, 2, 3], [4, 2, 3], [1, 7, 3]]),
    ],
)
def test_a_plane_made_in_slicer_is_a_label(tmp_path, markup, points):
    markup = markup | {"type": "Plane", "controlPoints": [{"label": "P-1", "position": point} for point in points]}
    (tmp_path / "4ch.mrk.json").write_text(json.dumps({"markups": [markup]}))
    mark = read_marks(tmp_path)["A4C"]
    assert (
        mark.is_label
        and np.allclose(mark.finding.center_mm, [1, 2, 5])
        and abs(mark.finding.normal[2]) == pytest.approx(1)
    )


def test_a_prediction_is_no_label_until_it_is_moved(tmp_path):
    path = tmp_path / "a.mrk.json"
    write_marks(path, [replace(scanners.some_marks()[0], status="predicted")])
    (tmp_path / "d.csv").write_text("volume,labels\na.dcm,a.mrk.json")
    with pytest.raises(InputError, match="predictions are not labels"):
        labelled_subjects(tmp_path / "d.csv")
    document = json.loads(path.read_text())
    document["markups"][0]["controlPoints"][0]["position"][2] += 1
    path.write_text(json.dumps(document))
    assert read_marks(path)["A4C"].status == "adjusted"


@pytest.mark.parametrize(
    "text",
    [
        'volume,labels,diagnosis,spacing\nscans/ä.dcm,a.json,vsd+fallot,"0.4,0.4,0.5"\n',
        "\ufeffVolume;LABELS;Diagnosis;Spacing\r\nscans\\ä.dcm;a.json;VSD + Fallot;0,4 0,4 0,5\r\n;;;\r\n",
        "Our volumes, 2026\n\n volume \t labels\tdiagnosis\tspacing\t\n\n"
        " scans/ä.dcm \ta.json\tfallot+vsd\t0.4 x 0.4 x 0.5 mm\t\n",
    ],
)
def test_datasets_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "d.csv").write_bytes(text.encode())
    (entry,) = read_dataset(tmp_path / "d.csv")
    assert (entry.path, entry.labels) == (tmp_path / "scans/ä.dcm", tmp_path / "a.json")
    assert (entry.diagnoses, entry.spacing) == (("fallot", "vsd"), (0.4, 0.4, 0.5))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"file,labels\na,b", "columns volume"),
        (b"volume,labels\na,b,c", "line 2: more cells"),
        (b"volume;spacing\na;0,4,0,4,0,5", "line 2: the spacing"),
        (b"volume,labels\n,b", "line 2: the volume cell"),
    ],
)
def test_unclear_datasets_name_the_cause(tmp_path, content, words):
    (tmp_path / "d.csv").write_bytes(content)
    with pytest.raises(InputError, match=words):
        read_dataset(tmp_path / "d.csv")


@given(text=st.text("=+-@'\",;a ä", min_size=1).map(str.strip).filter(bool))
def test_text_stays_text_through_a_table(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "table.csv"
    write_table(path, ["volume"], [{"volume": text}])
    assert path.read_text("utf-8").splitlines()[1].removeprefix('"')[0] not in "=+-@"
    assert read_table(path, ["volume"]).rows == [{"volume": text}]


def test_a_table_copied_from_markdown(tmp_path):
    (tmp_path / "d.csv").write_text("```csv\nvolume,site\na.dcm,north\n```\n")
    assert read_table(tmp_path / "d.csv", ["volume"]).rows == [{"volume": "a.dcm", "site": "north"}]


@pytest.mark.parametrize("later", ["c.dcm,fine", 'c.dcm,"fine"', 'c.dcm,probe 5"'])
def test_an_unclosed_quote_is_refused_with_its_line(tmp_path, later):
    (tmp_path / "d.csv").write_text(f'Title\nvolume,note\na.dcm,"poor window\nb.dcm,good\n{later}')
    with pytest.raises(InputError, match="line 3: a quotation mark"):
        read_dataset(tmp_path / "d.csv")


def test_a_quoted_cell_may_run_over_lines(tmp_path):
    (tmp_path / "d.csv").write_text('volume,"my\nnote"\na.dcm,"poor window,\nspine up, moved"\nb.dcm,"ok" \n')
    notes = [entry.columns["my_note"] for entry in read_dataset(tmp_path / "d.csv")]
    assert notes == ["poor window,\nspine up, moved", "ok"]


@pytest.mark.parametrize("header", ["Volume,Patient ID,Spacing (mm)", "VOLUME_ID,PatientID,spacing [mm]"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_known_columns_and_excels_encodings(tmp_path, header, encoding):
    (tmp_path / "d.csv").write_bytes(f"{header},Site\r\nä.dcm,P1,0.5,Zürich ±\r\n".encode(encoding))
    (entry,) = read_dataset(tmp_path / "d.csv")
    assert (entry.name, entry.patient, entry.spacing, entry.columns["site"]) == ("ä.dcm", "p1", (0.5,) * 3, "Zürich ±")


def test_a_column_beside_the_known_one_is_the_users_own(tmp_path):
    (tmp_path / "d.csv").write_text("Volume ID,volume\n7,a.dcm")
    assert read_dataset(tmp_path / "d.csv")[0].columns == {"volume_id": "7", "volume": "a.dcm"}


@pytest.mark.parametrize("cell", ["NA", "N/A", "n/a", "Unknown", "-", "?", ""])
def test_a_cell_that_says_unknown_is_empty(tmp_path, cell):
    (tmp_path / "d.csv").write_text(f"volume,diagnosis,patient,labels,spacing\na.dcm{f',{cell}' * 4}")
    (entry,) = read_dataset(tmp_path / "d.csv")
    assert (entry.diagnoses, entry.patient, entry.labels, entry.spacing) == ((), "a.dcm", None, None)


def test_a_plane_keeps_its_name_beside_the_view_that_it_also_spells(tmp_path):
    four = scanners.some_marks()[0]
    marks = [replace(four, finding=replace(four.finding, view=name)) for name in ("STOMACH", "TAS", "4 chamber")]
    write_marks(tmp_path / "a.json", marks)
    assert list(read_marks(tmp_path / "a.json")) == ["STOMACH", "TAS", "A4C"]
