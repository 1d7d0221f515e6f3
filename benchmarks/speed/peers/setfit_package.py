"""The `setfit` package, with our settings and without its logs and checkpoints."""

import copy
import tempfile
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments
from sklearn.linear_model import LogisticRegression
from torch import Tensor


def train_and_predict(
    pretrained: Any,
    texts: Sequence[str],
    answers: Sequence[int],
    test: Sequence[str],
    settings: Mapping[str, Any],
    *,
    bfloat16: bool,
) -> Tensor:
    """[test, classes] probabilities. Every class must be among the answers."""
    model = SetFitModel(copy.deepcopy(pretrained), LogisticRegression(alpha=1 / settings["c"]))
    with tempfile.TemporaryDirectory() as scratch:
        arguments = TrainingArguments(
            output_dir=scratch,
            batch_size=settings["batch_size"],
            num_iterations=settings["pairs"],
            body_learning_rate=settings["learning_rate"],
            seed=torch.initial_seed() % 2**32,
            save_strategy="no",
            logging_strategy="no",
            report_to="none",
            show_progress_bar=False,
        )
        rows = Dataset.from_dict({"text": list(texts), "label": list(answers)})
        trainer = Trainer(model, arguments, rows)
        # Its own switch for mixed precision is for GPUs, and a lasting cast would miss the steps.
        with torch.autocast(pretrained.device.type, torch.bfloat16, bfloat16, cache_enabled=False):
            trainer.train()
            return torch.as_tensor(model.predict_proba(list(test), as_numpy=True))
