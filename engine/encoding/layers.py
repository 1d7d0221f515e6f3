"""BERT's layers for inference, with fewer passes over memory than transformers makes.

The weights are the loaded model's own. Every layer writes into the same few buffers, and a
residual is added by the matrix product that follows it.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

# Architectures whose layers are BERT's, down to the names of their parts.
BERT_LAYERED = ("bert", "roberta", "xlm-roberta", "camembert")


def has_bert_layers(config: Any) -> bool:
    return config.model_type in BERT_LAYERED and config.hidden_act == "gelu"


def run_bert_layers(
    transformer: Any, states: Tensor, attend: Callable[[Tensor, Tensor, Tensor], Tensor]
) -> Tensor:
    """[tokens, dimensions] in and out. `attend` takes and gives [tokens, heads, head size]."""
    config = transformer.config
    query, key, value = projected = states.new_empty(3, *states.shape)
    by_head = projected.unflatten(2, (config.num_attention_heads, -1))
    inner = states.new_empty(len(states), config.intermediate_size)
    for layer in transformer.encoder.layer:
        own = layer.attention.self
        _project(own.query, states, query)
        # A key's bias adds the same to all of a query's scores, which softmax ignores.
        torch.mm(states, own.key.weight.T, out=key)
        _project(own.value, states, value)
        states = _add_and_normalise(layer.attention.output, attend(*by_head).flatten(1), states)
        torch.ops.aten.gelu_(_project(layer.intermediate.dense, states, inner))
        states = _add_and_normalise(layer.output, inner, states)
    return states


def _project(dense: torch.nn.Linear, inputs: Tensor, out: Tensor) -> Tensor:
    return torch.addmm(dense.bias, inputs, dense.weight.T, out=out)


def _add_and_normalise(step: Any, inputs: Tensor, residual: Tensor) -> Tensor:
    total = residual.add_(step.dense.bias).addmm_(inputs, step.dense.weight.T)
    normalised: Tensor = step.LayerNorm(total)
    return normalised
