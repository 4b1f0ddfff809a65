"""Models of earlier store formats, restated as today's so that they give the answers that they gave."""

from typing import Any

import numpy as np

_CONTEXTS = "stage", "curve", "arrival", "route", "transfer", "pair"
_ADDED_FEATURES = 8 + len(_CONTEXTS)
_SHARPNESS = np.float32(1e6)  # silu(k·x) / k tends to relu(x)


def from_format_1(
    facts: dict[str, Any], catalog: dict[str, np.ndarray], weights: dict[str, np.ndarray]
) -> None:
    """In place. Format 1 has no features of the trail, a plain ReLU head, and sums the correction's units."""
    for name in _CONTEXTS:
        catalog[f"{name}.keys"] = np.zeros(0, np.int64)
        catalog[f"{name}.effect"] = np.zeros_like(catalog["skill_id.effect"][:1])
    if facts["config"]["history_features"]:
        before = facts["sizes"]["before"]
        facts["sizes"] = facts["sizes"] | {"before": before + _ADDED_FEATURES}
        places = dict.fromkeys(["fusion.linear.weight", "fusion.hidden.weight"], -1)
        places |= dict.fromkeys(["ask.weight", "linear.weight"], before)
        places |= {name: before for name in weights if name.startswith("scale_before.")}
        for name in places.keys() & weights.keys():
            weights[name] = np.insert(
                weights[name], [places[name]] * _ADDED_FEATURES, name.endswith(".sd"), axis=-1
            )
    for name, value in ("hidden.weight", 0), ("hidden.bias", 1 / _SHARPNESS):
        weights[name] = np.concatenate([weights[name] * _SHARPNESS, np.full_like(weights[name], value)])
    if "fusion.out" in weights:
        weights["fusion.out"] = weights["fusion.out"] * weights["fusion.out"].shape[1]
