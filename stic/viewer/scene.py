"""A volume that is open in the viewer, and what the networks see in it. Each is worked out when first asked for."""

import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache

from planes.heart import Layout
from planes.sections import Chances
from planes.support import Support
from planes.volume import Volume
from stic.datasets.dataset import Entry
from stic.errors import InputError
from stic.io.results import Result
from stic.models.registry import VENTRICLES, FinderFile
from stic.workflows.find import search, usual_threads

_OPEN_VOLUMES = 2  # the one on the screen, and the next


class Scene:
    def __init__(self, volume: Volume, model: FinderFile) -> None:
        self.volume, self._model = volume, model
        self._structures: dict[int, Chances] = {}

    @cached_property
    def result(self) -> Result:
        return search(self.volume, self._model)

    @cached_property
    def support(self) -> Support:
        return Support(self.volume)

    @property
    def layout(self) -> Layout:
        if not self._model.sees_structures:
            raise InputError("This model sees no structures. Start the viewer with the shipped one.")
        if self.result.layout is None:
            raise InputError("No heart was recognised in this volume, so it has no structures to show.")
        return self.result.layout

    def structures(self, phase: int) -> Chances:
        if self.layout and self.result.structures and phase not in self._structures:
            self._structures[phase] = self.result.structures(phase)
        return self._structures[phase]

    @cached_property
    def ends(self) -> tuple[int, int]:
        """The phases of end-diastole and end-systole."""
        pose = self.layout.heart_frame
        if still := next((one for one in self.result.quality.problems if one.kind == "no beat"), None):
            raise InputError(f"This volume has no end-diastole or end-systole: {still.message}.")
        return VENTRICLES.shared().model.through_beat(self.volume, pose, self.support.floor, usual_threads()).ends


class Scenes:
    """The few that were last asked for. Those that are open answer at once, even while another is being read."""

    def __init__(self, entries: Sequence[Entry], model: FinderFile) -> None:
        self._opened = lru_cache(_OPEN_VOLUMES)(lambda index: Scene(entries[index].load(), model))
        self._locks = [threading.Lock() for _ in entries]

    def open(self, index: int) -> Scene:
        with self._locks[index]:
            return self._opened(index)
