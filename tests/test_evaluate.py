import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binomtest

import stic
from stic.datasets.dataset import Entry
from stic.datasets.patients import distinct_subjects, patient_folds
from stic.datasets.subjects import FileSubject, labelled_subjects
from stic.evaluation.bins import group_names
from stic.evaluation.scores import Score, with_errors
from stic.evaluation.statistics import statistics
from stic.io.markups import Mark, read_marks, write_marks
from stic.parallel import Workers


def test_evaluate_groups_readers_and_accepted_predictions(run, cohort, tmp_path):
    lines = ["volume,labels,diagnosis,patient,Site"]
    for number, (volume, status, shift) in enumerate(
        [(0, "adjusted", 0), (0, "adjusted", 3), (1, "accepted", 0), (2, "adjusted", 0)]
    ):
        mark = read_marks(cohort.parent / f"phantom-000{volume}.mrk.json")["A4C"]
        plane = replace(mark.finding, center_mm=mark.finding.center_mm + shift * mark.finding.normal)
        write_marks(tmp_path / f"{number}.json", [replace(mark, finding=plane, status=status)])
        lines.append(
            f"{cohort.parent}/phantom-000{volume}.dcm,{number}.json,{'vsd' if volume else 'normal'},p{volume},s{volume}"
        )
    (tmp_path / "d.csv").write_text("\n".join(lines))
    report = json.loads(
        run("evaluate", tmp_path / "d.csv", "--json", "--by", "Site", "--compare", "pose", "--out", tmp_path).out
    )
    assert list(report["views"]) == ["A4C"] and report["views"]["A4C"]["success_rate"] == pytest.approx(2 / 3)
    assert report["accepted"]["A4C"]["present"] == 1 and list(report["groups"]["site"]) == ["s0", "s2"]
    assert report["reader_agreement"]["A4C"]["distance_mm"] == pytest.approx(3)
    assert report["difference"]["A4C"]["intervals"]["f1"] == [0, 0]
    assert set(report["accuracy"]["non-standard"]) == {"all", "normal", "abnormal", "vsd"}
    assert len((tmp_path / "volumes.csv").read_text().splitlines()) == 5 and (tmp_path / "worst.png").exists()
    assert (tmp_path / "calibration.png").exists() and report["views"]["A4C"]["turn_deg"] < 10
    tables = run("evaluate", tmp_path / "d.csv", "--compare", "pose").out
    assert all(words in tables for words in ("Between readers", "2 of 3, 67%", "F1: ", "pose.safetensors"))


def test_many_numbers_are_grouped_in_quartiles_and_a_few_are_codes():
    weeks = group_names([*map(str, range(9, 17)), "9,5", "", "n/a"])
    assert list(dict.fromkeys(weeks.values())) == ["9 to 10", "11 to 12", "13 to 14", "15 to 16", "", "n/a"]
    assert group_names("2121") == {"1": "1", "2": "2"}


@given(st.floats(-179, 179), st.sampled_from([1, -1]))
def test_a_pictures_turn_is_the_same_from_either_side(degrees, side):
    x_axis = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees)), 0])
    label, found = stic.Plane((0, 0, 0), (0, 0, 1), (1, 0, 0)), stic.Plane((1, 2, 3), (0, 0, side), side * x_axis)
    assert with_errors(Score("A4C"), label, found).turn_deg == pytest.approx(abs(degrees), abs=1e-6)


def test_statistics_count_misses_and_resample_patients():
    scores = [Score("A4C", "a", present=True, angle_deg=angle, f1=1.0) for angle in (1, 2, 3) * 10]
    scores += [Score("A4C", "b", present=True, angle_deg=np.inf, f1=0.0)] * 10
    summed = statistics(scores)
    assert (summed.angle_deg, summed.f1, summed.false_claim_rate) == (2.5, 0.75, None)
    assert summed.intervals == {"f1": [0, 1], "angle_deg": None}


@pytest.mark.parametrize(("tilt", "shift", "right"), [(0.17, 1.9, True), (0.18, 0, False), (0, 2.1, False)])
def test_right_is_within_ten_degrees_and_two_millimetres(tilt, shift, right):
    found = stic.Plane((0, 0, shift), (np.sin(tilt), 0, np.cos(tilt)))
    assert with_errors(Score("A4C"), stic.Plane((0, 0, 0), (0, 0, 1)), found).success == right


def test_a_miss_and_a_false_claim():
    plane, nothing = stic.Plane((0, 0, 0), (0, 0, 1)), stic.NotFound("TAS", "")
    pairs = (plane, nothing), (nothing, plane), (nothing, nothing)
    summed = statistics([with_errors(Score("TAS", str(n)), *pair) for n, pair in enumerate(pairs)])
    assert (summed.present, summed.absent, summed.angle_deg) == (1, 2, None)
    assert (summed.success_rate, summed.refusal_rate, summed.false_claim_rate) == (0, 1, 0.5)


@given(patients=st.integers(1, 30), share=st.floats(0, 1), volumes=st.integers(1, 3))
def test_a_rate_has_wilsons_interval_over_patients(patients, share, volumes):
    right = round(share * patients)
    scores = [Score("A4C", str(n), present=True, success=n < right) for n in range(patients)] * volumes
    expected = binomtest(right, patients).proportion_ci(method="wilson")
    assert statistics(scores).intervals["success_rate"] == pytest.approx(list(expected), abs=1e-5)
    low, high = statistics(scores, scores).intervals["success_rate"]
    assert low == -high == pytest.approx(-binomtest(0, patients).proportion_ci(method="wilson").high, abs=1e-5)


@given(rows=st.lists(st.tuples(st.integers(0, 9), st.booleans()), min_size=2, max_size=25), folds=st.integers(2, 5))
def test_folds_keep_patients_whole_and_are_never_empty(rows, folds):
    entries = [Entry("", None, columns={"diagnosis": "normal" if normal else "vsd"}) for _, normal in rows]
    subjects = [FileSubject(entry, {}, str(patient)) for entry, (patient, _) in zip(entries, rows, strict=True)]
    patients = {subject.patient for subject in subjects}
    if len(patients) < folds:
        with pytest.raises(stic.InputError, match="too few"):
            patient_folds(subjects, folds, 0)
        return
    fold_of = patient_folds(subjects, folds, 0)
    assert set(fold_of) == set(range(folds))
    assert len({(subject.patient, fold) for subject, fold in zip(subjects, fold_of, strict=True)}) == len(patients)


def test_labels_are_understood_or_named_and_nothing_to_score_is_refused(run, cohort, tmp_path):
    marks = read_marks(cohort.parent / "phantom-0000.mrk.json")
    (tmp_path / "d.csv").write_text(f"volume,labels\n{cohort.parent}/phantom-0000.dcm,a.json")

    def evaluate(**names):
        renamed = [replace(marks[view], finding=replace(marks[view].finding, view=names[view])) for view in names]
        write_marks(tmp_path / "a.json", renamed)
        return run("evaluate", tmp_path / "d.csv", "--json")

    done = evaluate(A4C="4 chamber", TVV="Three-vessel view", TAS="kidneys")
    assert list(json.loads(done.out)["views"]) == ["A4C", "TVV"] and "KIDNEYS" in done.err
    done = evaluate(TAS="kidneys")
    assert (done.code, done.out) == (2, "") and "KIDNEYS" in done.err


def test_rows_with_the_same_voxels_are_one_volume_of_one_patient(run, cohort, tmp_path):
    for number in range(3):
        shutil.copy(cohort.parent / f"phantom-000{number}.dcm", tmp_path / f"{number}.dcm")
        shutil.copy(cohort.parent / f"phantom-000{number}.mrk.json", tmp_path / f"{number}.json")
    stic.save(stic.load(tmp_path / "0.dcm"), tmp_path / "copy.nii.gz")
    rows = ["volume,labels,patient", "0.dcm,0.json,", "./0.dcm,0.json,", "copy.nii.gz,0.json,anna", "1.dcm,1.json,anna"]
    (tmp_path / "d.csv").write_text("\n".join([*rows, "2.dcm,2.json,"]))
    report = json.loads(run("evaluate", tmp_path / "d.csv", "--json").out)
    assert (report["volumes"], report["patients"], report["views"]["A4C"]["present"]) == (3, 2, 3)
    first, second, third = distinct_subjects(labelled_subjects(tmp_path / "d.csv"), Workers(1))
    assert first.patient == second.patient != third.patient

    (tmp_path / "d.csv").write_text("\n".join(rows))
    for arguments in (("evaluate", "--folds", 2), ("train", "--out", tmp_path / "model")):
        assert "1 labelled patients" in run(*arguments, tmp_path / "d.csv", "--method", "embedding").err


def test_a_label_of_another_volume_is_refused(run, cohort, tmp_path):
    write_marks(tmp_path / "a.json", [Mark(stic.Plane((0, 0, 500), (0, 0, 1), view="A4C"), "adjusted")])
    (tmp_path / "d.csv").write_text(f"volume,labels\n{cohort.parent}/phantom-0000.dcm,a.json")
    assert "misses" in run("evaluate", tmp_path / "d.csv").err
