"""pyKT's DKT and SAKT, through its own models, training loop and stopping rule."""

import contextlib
import io
import tempfile
import time

import numpy as np
import pyarrow as pa
import torch
from torch.utils.data import DataLoader

from raykt.config.train import SplitConfig
from raykt.schema import Flags, codes, student_starts
from raykt.train.split import split_students

# The defaults in pyKT's configs/kt_config.json. Its training script gives SAKT batches of 64.
LENGTH, EPOCHS, LEARNING_RATE = 200, 200, 1e-3
MODELS = {
    "dkt": ({"emb_size": 200, "dropout": 0.1}, 256),
    "sakt": ({"emb_size": 256, "num_attn_heads": 8, "dropout": 0.2, "num_en": 1, "seq_len": LENGTH}, 64),
}


def train(attempts: pa.Table, backbone: str) -> dict[str, float]:
    """Test AUC, and the seconds that `train_model` took. A set of skills counts as one concept."""
    from pykt.models import evaluate, init_model, train_model

    torch.manual_seed(0)
    settings, batch_size = MODELS[backbone]
    training, validation, test = (
        DataLoader(_windows(attempts, students), batch_size=batch_size)
        for students in split_students(attempts, SplitConfig()).sides(0).values()
    )
    concepts = len(codes(attempts["skill_id"])[1])
    model = init_model(backbone, settings, {"num_c": concepts, "emb_path": ""}, "qid")
    optimizer = torch.optim.Adam(model.parameters(), LEARNING_RATE)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        start = time.perf_counter()
        train_model(model, training, validation, EPOCHS, optimizer, folder, save_model=True)
        seconds = time.perf_counter() - start
        model.load_state_dict(torch.load(f"{folder}/qid_model.ckpt"))
        auc, _ = evaluate(model, test, backbone)
    return {"auc": auc, "seconds": seconds}


def _windows(attempts: pa.Table, students: Flags) -> list[dict[str, torch.Tensor]]:
    """Padded windows, as pyKT's data set yields them. It drops those of under three attempts."""
    skill, correct = codes(attempts["skill_id"])[0], attempts["correct"].to_numpy()
    starts, absent, windows = student_starts(attempts), torch.zeros(0), []
    for student in np.flatnonzero(students):
        for start in range(starts[student], starts[student + 1], LENGTH):
            size = min(LENGTH, starts[student + 1] - start)
            if size < 3:
                continue
            c, r = (
                torch.tensor(np.pad(x[start : start + size], (0, LENGTH - size))) for x in (skill, correct)
            )
            mask = torch.arange(1, LENGTH) < size
            window = {"cseqs": c[:-1].long(), "rseqs": r[:-1].float(), "masks": mask, "smasks": mask}
            window |= {"shft_cseqs": c[1:].long(), "shft_rseqs": r[1:].float()}
            windows.append(window | dict.fromkeys(["qseqs", "tseqs", "shft_qseqs", "shft_tseqs"], absent))
    return windows
