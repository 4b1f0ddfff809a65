"""The engines that score dialogues, by name."""

from raykt.extract.engines.base import Engine
from raykt.extract.engines.encoder import Encoder
from raykt.extract.engines.openai import OpenAI
from raykt.extract.engines.vllm import Vllm

ENGINES: dict[str, type[Engine]] = {
    "vllm": Vllm,
    "openai": OpenAI,
    "encoder": Encoder,
}
