"""What a trained network leans on, by name."""

from dataclasses import replace

import numpy as np

from raykt.config.train import ModelConfig
from raykt.features import ModelInputs
from raykt.models import Network
from raykt.train.loop import WorkerData, validation_loss

SAMPLE_ROWS = 10_000  # of the validation side, for each worker


def input_importance(network: Network, data: WorkerData, config: ModelConfig) -> dict[str, float]:
    """For each rubric item and aux_ column."""
    return _loss_rises(network, data, config, {} if network.variant == "baseline" else data.names.by_input)


def family_reliance(network: Network, data: WorkerData, config: ModelConfig) -> dict[str, float]:
    families: dict[str, list[str]] = {}
    for name in data.names.behaviour + data.names.evidence * (network.variant != "baseline"):
        families.setdefault(name.partition(".")[0], []).append(name)
    return _loss_rises(network, data, config, families)


def feature_weights(network: Network) -> dict[str, float]:
    """Each feature's weight in the regression, in logits for one SD of the feature."""
    return dict(zip(network.feature_names, network.linear.weight[0].tolist(), strict=True))


def _loss_rises(
    network: Network, data: WorkerData, config: ModelConfig, groups: dict[str, list[str]]
) -> dict[str, float]:
    """How far the validation loss rises when each group's features are replaced by their usual values."""
    sample = _first_students(data.validation)
    loss = validation_loss(network, sample, config) if groups else None
    if loss is None:
        return {}
    behaviour_means = network.scale_behaviour.mean.cpu().numpy().astype(np.float16)
    rises = {}
    for group, features in groups.items():
        hidden = replace(
            sample,
            behaviour=np.where(np.isin(data.names.behaviour, features), behaviour_means, sample.behaviour),
            evidence=np.where(np.isin(data.names.evidence, features), 0, sample.evidence),
        )
        rises[group] = (validation_loss(network, hidden, config) or loss) - loss
    return rises


def _first_students(inputs: ModelInputs) -> ModelInputs:
    return inputs.of_students(slice(0, int(np.searchsorted(inputs.starts, SAMPLE_ROWS))))
