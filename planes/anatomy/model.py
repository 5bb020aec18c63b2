"""Finding views in two stages: the heart's pose, and then the anatomy that fixes each view."""

from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from planes.anatomy.claims import Rule, verdict
from planes.anatomy.survey import Survey, Surveyor
from planes.finder import NO_HEART, Answer
from planes.geometry import Array, NotFound, Plane
from planes.heart import Landmark, Structure
from planes.onnx_session import Session
from planes.pose.model import PoseModel, plane_from_row, row_of
from planes.pose.search import Search
from planes.sections import Chances
from planes.views import FOUR_CHAMBER, VIEWS
from planes.volume import Volume

GRAPH = "anatomy/graph"
# The anatomy network has seen only hearts, and finds chambers in a tangle of veins. The pose network gives such
# tangles up to 0.75, and hearts over 0.95.
_SURELY_A_HEART = 0.85


class AnatomyModel:
    """A `Finder` and a `Witness`. `arrays` holds a pose model's, the anatomy network, and each view's `Rule`."""

    def __init__(self, views: Sequence[str], arrays: dict[str, Array]) -> None:
        self.views, self.arrays, self.pose = list(views), arrays, PoseModel(views, arrays)
        self.session = Session(arrays[GRAPH].tobytes())
        table = {view.name: view for view in VIEWS}
        rows = zip(
            views, *(arrays[f"anatomy/{name}"] for name in ("anchors", "offsets", "shows", "calibration")), strict=True
        )
        self.rules = {
            name: Rule(
                name,
                table[views[anchor]],
                plane_from_row(offset) if offset.any() else None,
                tuple(part for part in Structure if shows[part]),
                calibration,
            )
            for name, anchor, offset, shows, calibration in rows
        }

    def usual_planes(self, volume: Volume, threads: int = 1) -> dict[str, Plane] | None:
        return self.pose.usual_planes(volume, threads)

    @contextmanager
    def surveyor(self, volume: Volume, threads: int = 1) -> Iterator[Surveyor]:
        with ThreadPoolExecutor(threads) as pool:
            yield Surveyor(self.session, Search(self.pose.session, volume, pool.map))

    def survey(self, volume: Volume, threads: int = 1) -> tuple[Surveyor, Survey | None]:
        """The survey is None where there is no heart of fetal size."""
        with self.surveyor(volume, threads) as surveyor:
            located = surveyor.search.heart()
            if located is None or located.fit.heart < _SURELY_A_HEART:
                return surveyor, None
            return surveyor, surveyor.survey(located.fit.pose, located.rivals)

    def find(self, volume: Volume, views: Sequence[str], threads: int = 1) -> Answer:
        surveyor, survey = self.survey(volume, threads)
        if survey is None:
            return Answer([NotFound(view, NO_HEART) for view in views])

        def structures(phase: int) -> Chances:
            """The surveyor counts only the phases that are not blank."""
            shown_before = sum(not volume.is_blank(earlier) for earlier in range(phase))
            return surveyor.at_phase(survey, shown_before % surveyor.search.volume.frames).scanned_chances

        def planes_with(moved: Mapping[Landmark, Array], landmark: Landmark) -> list[Plane]:
            layout = replace(survey.layout, landmarks={**survey.layout.landmarks, **moved})
            found = (rule.plane(layout) for rule in self.rules.values() if landmark in rule.anchor.landmarks)
            return [plane for plane in found if isinstance(plane, Plane)]

        return Answer(
            [verdict(self.rules[view], survey) for view in views],
            heart=self.pose.usual_plane(FOUR_CHAMBER.name, survey.layout.heart_frame),
            landmarks=survey.layout.landmarks,
            structures=structures,
            layout=survey.layout,
            planes_with=planes_with,
        )


def arrays_of(rules: Sequence[Rule]) -> dict[str, Array]:
    """As a model stores them, in the order of its views."""
    names = [rule.name for rule in rules]
    return {
        "anatomy/anchors": np.array([names.index(rule.anchor.name) for rule in rules]),
        "anatomy/offsets": np.array([row_of(rule.offset) if rule.offset else np.zeros(10) for rule in rules]),
        "anatomy/shows": np.array([[part in rule.shows for part in Structure] for rule in rules]),
        "anatomy/calibration": np.array([rule.calibration for rule in rules]),
    }
