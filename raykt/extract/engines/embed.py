"""Sentence embeddings that do not depend on what else is in the batch."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch
from transformers import AutoModel, AutoTokenizer
from transformers.utils.logging import set_tqdm_hook

from raykt.schema import Floats

MAX_TOKENS = 48
PAD_TO = 4
BATCH_TOKENS = 192


class _OneDnnLinear(torch.nn.Module):
    """The same float32 product. torch's default library leaves half of an AMD core's width unused."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.weight = linear.weight.detach().to_mkldnn()
        self.bias = None if linear.bias is None else linear.bias.detach().to_mkldnn()

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return torch.nn.functional.linear(x.to_mkldnn(), self.weight, self.bias).to_dense()


@contextmanager
def _quiet_transformers() -> Iterator[None]:
    """No warnings or progress bars inside. The settings belong to the program that called raykt."""
    logger = logging.getLogger("transformers")
    level = logger.level
    logger.setLevel(logging.ERROR)
    hook = set_tqdm_hook(lambda bar, args, options: bar(*args, **options | {"disable": True}))
    try:
        yield
    finally:
        set_tqdm_hook(hook)
        logger.setLevel(level)


class Embedder:
    def __init__(self, model: str, revision: str, gpu: bool, count: Callable[[int, int, int], None]) -> None:
        self.device = "cuda" if gpu and torch.cuda.is_available() else "cpu"
        with _quiet_transformers():
            self.tokenizer = AutoTokenizer.from_pretrained(
                model, revision=revision, split_special_tokens=True
            )
            self.model = AutoModel.from_pretrained(model, revision=revision, dtype=torch.float32)
        self.model.to(self.device)
        self.count = count
        if self.device == "cpu" and torch.backends.mkldnn.is_available():
            for module in list(self.model.modules()):
                for name, child in module.named_children():
                    if type(child) is torch.nn.Linear:
                        setattr(module, name, _OneDnnLinear(child))

    @torch.inference_mode()
    def __call__(self, texts: list[str]) -> Floats:
        """Unit vectors [texts, width]: the mean over tokens.

        A text's length alone sets the shape of its batch. Kernels round differently in other shapes,
        and a score would then depend on which dialogues arrived together.
        """
        tokens = self.tokenizer(texts, truncation=True, max_length=MAX_TOKENS)["input_ids"]
        by_length = defaultdict(list)
        for place, ids in enumerate(tokens):
            by_length[-(-len(ids) // PAD_TO) * PAD_TO].append(place)
        self.count(sum(map(len, tokens)), 0, 0)
        vectors = np.empty((len(texts), self.model.config.hidden_size), np.float32)
        for length, places in by_length.items():
            rows = BATCH_TOKENS // length
            for start in range(0, len(places), rows):
                batch = places[start : start + rows]
                ids = np.full((rows, length), self.tokenizer.pad_token_id or 0)
                mask = np.zeros((rows, length), np.int64)
                for row, place in enumerate(batch):
                    ids[row, : len(tokens[place])] = tokens[place]
                    mask[row, : len(tokens[place])] = 1
                inputs, weights = (torch.from_numpy(each).to(self.device) for each in (ids, mask))
                states = self.model(input_ids=inputs, attention_mask=weights).last_hidden_state
                pooled = torch.nn.functional.normalize((states * weights[..., None]).sum(1))
                vectors[batch] = pooled[: len(batch)].cpu().numpy()
        return vectors
