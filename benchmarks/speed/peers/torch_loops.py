"""Our `lstm` and `finetune` models in a plain torch loop: shuffled batches, padded to the longest.

They get the same start, optimiser (fused), schedule and clipping.
"""

import copy
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy, layer_norm
from torch.nn.utils.rnn import pad_sequence
from transformers import get_linear_schedule_with_warmup

PREDICTION_BATCH = 64


class Lstm(nn.Module):
    def __init__(self, inputs: int, classes: int, settings: Mapping[str, Any]) -> None:
        super().__init__()
        hidden = settings["hidden"]
        self.lstm = nn.LSTM(inputs, hidden, settings["layers"])
        self.dropout, self.head = nn.Dropout(settings["dropout"]), nn.Linear(hidden, classes)
        for name, weight in self.lstm.named_parameters():
            (nn.init.zeros_ if name.startswith("bias") else nn.init.xavier_uniform_)(weight)
        forget = torch.linspace(1, 30, hidden).log()
        self.lstm.get_parameter("bias_ih_l0").detach()[: 2 * hidden] = torch.cat([-forget, forget])

    def forward(self, texts: list[Tensor]) -> Any:
        # Quicker than a packed sequence, for which a CPU has no fused kernel.
        states = self.lstm(pad_sequence(texts))[0]
        last = states[[len(text) - 1 for text in texts], range(len(texts))]
        return self.head(self.dropout(last))


class Finetune(nn.Module):
    def __init__(
        self, encoder: Any, tokenizer: Any, classes: int, settings: Mapping[str, Any]
    ) -> None:
        super().__init__()
        self.encoder, self.tokenizer = copy.deepcopy(encoder), tokenizer
        self.dropout = nn.Dropout(settings["dropout"])
        self.head = nn.Linear(encoder.config.hidden_size, classes)

    def forward(self, texts: list[str]) -> Any:
        batch = self.tokenizer(texts, padding=True, truncation=True, return_tensors="pt")
        batch = batch.to(self.head.weight.device)
        mask = batch["attention_mask"][..., None]
        vectors = (self.encoder(**batch)[0] * mask).sum(1) / mask.sum(1)
        return self.head(self.dropout(layer_norm(vectors, vectors.shape[1:])))


def train_and_predict(
    build: Callable[[], Lstm | Finetune],
    inputs: Sequence[Any],
    targets: Tensor,
    test: Sequence[Any],
    settings: Mapping[str, Any],
    *,
    multilabel: bool,
    bfloat16: bool,
) -> Tensor:
    """[test, classes] probabilities."""
    model, size = build().to(targets.device).train(), settings["batch_size"]
    shares = (targets.sum(0) + 0.5) / (len(targets) + 1)
    model.head.bias.detach().copy_(shares.logit() if multilabel else shares.log())
    body = [weight for name, weight in model.named_parameters() if not name.startswith("head")]
    rate, decay = settings["learning_rate"], settings["weight_decay"]
    head = {"params": list(model.head.parameters()), "lr": settings.get("head_learning_rate", rate)}
    optimiser = torch.optim.AdamW([{"params": body}, head], rate, weight_decay=decay, fused=True)
    steps = settings["epochs"] * -(-len(inputs) // size)
    schedule = get_linear_schedule_with_warmup(optimiser, steps // 10, steps)
    loss = binary_cross_entropy_with_logits if multilabel else cross_entropy
    for _ in range(settings["epochs"]):
        for ids in torch.randperm(len(inputs)).split(size):
            with torch.autocast(targets.device.type, torch.bfloat16, enabled=bfloat16):
                logits = model([inputs[index] for index in ids.tolist()])
            (loss(logits.float(), targets[ids], reduction="sum") / len(ids)).backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimiser.step()
            schedule.step()
            optimiser.zero_grad()
    model.eval()
    with torch.inference_mode():
        starts = range(0, len(test), PREDICTION_BATCH)
        logits = torch.cat([model(list(test[at : at + PREDICTION_BATCH])) for at in starts])
    return logits.sigmoid() if multilabel else logits.softmax(1)
