"""Models of earlier format versions, as the present one. They are converted in memory; the file stays as it is."""

from typing import Any

import numpy as np

from planes.geometry import Array

_VIDEO_BEFORE_4 = {"turn_deg": 0.0, "focus": 0.0, "regions": 1, "power": 1.0}


def upgraded(arrays: dict[str, Array], header: dict[str, Any]) -> tuple[dict[str, Array], dict[str, Any]]:
    if header["kind"] == "embedding" and header["format_version"] == 1:
        return _embedding_1_to_2(arrays, header)
    if header["kind"] == "video" and header["format_version"] < 4:
        return arrays, header | {"settings": _VIDEO_BEFORE_4 | header["settings"]}
    return arrays, header


def _embedding_1_to_2(arrays: dict[str, Array], header: dict[str, Any]) -> tuple[dict[str, Array], dict[str, Any]]:
    """Version 1's sides shared their words and embedding, and its pictures were not centred on the beat."""
    own = {name: array for name, array in arrays.items() if "/" in name}
    own |= {f"{side}/{name}": arrays[name] for name in arrays.keys() - own.keys() for side in ("full", "still")}
    own |= {f"{side}/cuts": np.zeros(len(header["views"])) for side in ("full", "still")}
    features, learning = (header["settings"][section] for section in ("features", "learning"))
    settings = {
        "features": features | {"beat_width": 0.0, "stip_patch": 12 * features["stip_sigma"]},
        "learning": learning | {"height_prior": 0.0, "voting": 0.0},
    }
    return own, header | {"settings": settings}
