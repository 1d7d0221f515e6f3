"""Token vectors to one vector a text, as the model's recipe says."""

from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from labelcurve.engine.encoding.model import EncoderModel
from labelcurve.engine.encoding.recipe import read_json
from labelcurve.engine.encoding.runs import Runs, split_runs


class Pooler(nn.Module):
    def __init__(self, model: EncoderModel, skipped_tokens: int) -> None:
        super().__init__()
        self.modes, self.truncate_dim = model.recipe.pooling, model.recipe.truncate_dim
        self.skipped_tokens = skipped_tokens
        self.after = nn.Sequential(
            *(
                _dense(model.folder / path) if kind == "Dense" else _Normalize()
                for kind, path in model.recipe.after_pooling
            )
        )

    def forward(self, states: Tensor, runs: Runs) -> Tensor:
        pooled = [
            torch.cat([self._pool(run, mode) for mode in self.modes], dim=1)
            for run in split_runs(states.float(), runs)
        ]
        vectors: Tensor = self.after(torch.cat(pooled))
        return vectors[:, : self.truncate_dim]

    def _pool(self, run: Tensor, mode: str) -> Tensor:
        length = run.shape[1]
        first = min(self.skipped_tokens, length - 1)
        kept = run[:, first:]
        match mode:
            case "cls":
                return kept[:, 0]
            case "lasttoken":
                return kept[:, -1]
            case "max":
                return kept.amax(1)
            case "mean_sqrt_len_tokens":
                return kept.sum(1).div((length - first) ** 0.5)
            case "weightedmean":
                weights = torch.arange(first + 1, length + 1, device=run.device, dtype=run.dtype)
                return (weights / weights.sum()) @ kept
            case _:
                return kept.mean(1)


class _Normalize(nn.Module):
    def forward(self, vectors: Tensor) -> Tensor:
        return nn.functional.normalize(vectors, dim=1)


def _dense(folder: Path) -> nn.Module:
    config = read_json(folder / "config.json")
    activation = config.get("activation_function", "torch.nn.Tanh")
    if not activation.startswith("torch.nn."):
        raise ValueError(f"its step in {folder.name} needs {activation}, which is not torch's.")
    safe = folder / "model.safetensors"
    weights = (
        load_file(safe)
        if safe.is_file()
        else torch.load(folder / "pytorch_model.bin", map_location="cpu", weights_only=True)
    )
    linear = nn.Linear(config["in_features"], config["out_features"], config.get("bias", True))
    linear.load_state_dict({key.removeprefix("linear."): value for key, value in weights.items()})
    return nn.Sequential(linear, getattr(nn, activation.rpartition(".")[2])())
