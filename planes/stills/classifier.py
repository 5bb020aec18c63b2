"""The 2D classifier, run without PyTorch."""

from collections.abc import Mapping, Sequence

import numpy as np

from planes.geometry import Array
from planes.onnx_session import Session
from planes.stills import second
from planes.stills.framing import cut_out, network_input, on_square
from planes.views import FOUR_CHAMBER, STILL_NAMES

OTHER, CHEST = "other", "chest"  # the second is a cut through the heart or its vessels that is no view
CLASSES = (*STILL_NAMES, OTHER)  # of the shipped model
KINDS = (*STILL_NAMES, CHEST, OTHER)  # which its first network tells apart
_FRAMES = 6  # of a clip
_BLANK = 1  # deviation in grey levels, under which a picture shows nothing
_MAY_BE_CHEST = 0.1  # the probability from which a second opinion is asked for
_LEAST_CHANCE = 0.1  # of an outflow view in a chest, whatever the first network says: it has seen no real one


class StillClassifier:
    """`classes` name the scores. The last is for a picture that shows none of the rest, unless one is "other".

    A model with no second opinion has one output for each class. With one, its first network's outputs are `KINDS`.
    """

    def __init__(self, classes: Sequence[str], arrays: Mapping[str, Array]) -> None:
        self._session, self.classes = Session(arrays["graph"].tobytes()), list(classes)
        has_second = second.GRAPH in arrays
        self._second = second.SecondOpinion(arrays[second.GRAPH], arrays[second.MEANINGS]) if has_second else None
        if self._session.output_shape != (len(classes) + has_second,) or len(set(classes)) < len(classes):
            raise ValueError("each of the graph's outputs needs a name of its own")
        self.nothing = self.classes.index(OTHER) if OTHER in self.classes else len(classes) - 1

    def each(self, frames: Array, step: int = 1) -> Array:
        """For every so many of (time, row, column) frames that share one sector: the probability of each class."""
        return np.array([self._chances(picture) for picture in cut_out(frames, step)])

    def scores(self, frames: Array) -> Array:
        """For a clip as a whole, from up to six of its frames."""
        return self.with_doubt(self.each(frames, -(-len(frames) // _FRAMES)).mean(0))

    def with_doubt(self, chances: Array) -> Array:
        """As far as the views compete, their probability goes to no view."""
        views = np.where(np.arange(len(chances)) == self.nothing, 0, chances)
        scores = views * np.sqrt(views / (views.sum() + 1e-9))
        scores[self.nothing] = 1 - scores.sum()
        return scores

    def _chances(self, picture: Array) -> Array:
        if picture[::3, ::3].std() < _BLANK:
            return np.eye(len(self.classes))[self.nothing]
        square = on_square(picture, self._session.input_shape[-1])
        logits = self._session(network_input(square[None].astype(np.float32)))
        kinds = np.exp(logits - logits.max(), dtype=float)
        kinds /= kinds.sum()
        return self._reconsidered(self._second, kinds, picture) if self._second else kinds

    @staticmethod
    def _reconsidered(opinion: second.SecondOpinion, kinds: Array, picture: Array) -> Array:
        chances = np.append(kinds[: len(STILL_NAMES)], kinds[len(STILL_NAMES) :].sum())
        of_chest = chances[opinion.views].sum() + kinds[[KINDS.index(FOUR_CHAMBER.name), KINDS.index(CHEST)]].sum()
        if of_chest < _MAY_BE_CHEST:
            return chances
        chances += (chances + _LEAST_CHANCE * of_chest) * opinion.support(picture)
        return chances / chances.sum()
