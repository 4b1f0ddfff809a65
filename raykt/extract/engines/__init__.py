"""The engines that score dialogues, by name."""

from raykt.extract.engines.base import Engine
from raykt.extract.engines.encoder import Encoder

ENGINES: dict[str, type[Engine]] = {
    "encoder": Encoder,
}
