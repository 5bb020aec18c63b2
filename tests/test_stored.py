"""Files written by earlier releases. Their expected values were recorded by the release that wrote them."""

import json
from pathlib import Path

import numpy as np

from planes.embedding.describe import Describer
from stic.workflows.find import load_finder

STORED = Path(__file__).parent / "stored"


def test_an_embedding_model_of_format_1_ranks_as_it_did(phantom):
    path = STORED / "embedding-1.safetensors"
    before, finder = path.read_bytes(), load_finder(model=path)
    expected = json.loads((STORED / "embedding-1-scores.json").read_text())
    for side, volume in (("full", phantom.volume), ("still", phantom.volume.phase(0))):
        assert Describer(volume, finder.model.settings.features).beating == (side == "full")
        result = finder.run(volume)
        # Rounding differs between processors, and can move a few points to another word.
        assert np.abs(result.details["scores"] - expected[side]).mean() < 0.03
        assert result.findings[0]
    assert path.read_bytes() == before
