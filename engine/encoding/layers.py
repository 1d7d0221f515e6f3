"""BERT's layers for inference, with fewer passes over memory than transformers makes.

Queries, keys and values come from one product. A residual is added by the product that follows
it, and that product's bias is already in the residual, from the normalisation before.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import layer_norm

Attend = Callable[[Tensor, Tensor, Tensor], Tensor]  # each [tokens, heads, head size]

# The query, key, value, their mix and its normalisation; then widening, narrowing and theirs.
_BERT = (
    "encoder.layer",
    "attention.self.query attention.self.key attention.self.value attention.output.dense "
    "attention.output.LayerNorm intermediate.dense output.dense output.LayerNorm",
)
# Architectures whose layers are BERT's: where the layers are, and the names of their parts.
LAYOUTS = {
    **dict.fromkeys(("bert", "roberta", "xlm-roberta", "camembert"), _BERT),
    "mpnet": (
        "encoder.layer",
        "attention.attn.q attention.attn.k attention.attn.v attention.attn.o "
        "attention.LayerNorm intermediate.dense output.dense output.LayerNorm",
    ),
    "distilbert": (
        "transformer.layer",
        "attention.q_lin attention.k_lin attention.v_lin attention.out_lin "
        "sa_layer_norm ffn.lin1 ffn.lin2 output_layer_norm",
    ),
}


def has_bert_layers(config: Any) -> bool:
    activation = getattr(config, "hidden_act", None) or getattr(config, "activation", None)
    is_decoder = getattr(config, "is_decoder", False)
    return config.model_type in LAYOUTS and activation == "gelu" and not is_decoder


@dataclass(frozen=True)
class Dense:
    """A linear step on [tokens, inputs]. `out` is a buffer that it may use for its result."""

    weight: Tensor  # [outputs, inputs]
    bias: Tensor | None = None  # none for a step that adds to a residual

    def __call__(self, inputs: Tensor, out: Tensor) -> Tensor:
        assert self.bias is not None
        return torch.addmm(self.bias, inputs, self.weight.T, out=out)

    def gelu(self, inputs: Tensor, out: Tensor) -> Tensor:
        if inputs.is_cuda and inputs.itemsize == 2:
            # cuBLAS approximates GELU within the product, more closely than 16 bits round.
            assert self.bias is not None
            return torch._addmm_activation(self.bias, inputs, self.weight.T, use_gelu=True, out=out)
        activated: Tensor = torch.ops.aten.gelu_(self(inputs, out))
        return activated

    def add_to(self, residual: Tensor, inputs: Tensor) -> Tensor:
        return residual.addmm_(inputs, self.weight.T)


@dataclass(frozen=True)
class Norm:
    weight: Tensor
    bias: Tensor
    epsilon: float

    def __call__(self, states: Tensor) -> Tensor:
        return layer_norm(states, self.weight.shape, self.weight, self.bias, self.epsilon)


@dataclass(frozen=True)
class Layer:
    project: Dense  # to queries, keys and values, side by side
    mix: Dense
    first_norm: Norm
    widen: Dense
    narrow: Dense
    second_norm: Norm


@dataclass(frozen=True)
class BertLayers:
    first_bias: Tensor  # which the first layer expects in its input
    layers: Sequence[Layer]
    heads: int
    inner_size: int

    @classmethod
    @torch.no_grad()
    def of(cls, transformer: Any) -> BertLayers:
        place, names = LAYOUTS[transformer.config.model_type]
        parts = [
            [layer.get_submodule(name) for name in names.split()]
            for layer in transformer.get_submodule(place)
        ]
        mix_biases = [mix.bias for _, _, _, mix, *_ in parts]
        following = [*mix_biases[1:], torch.zeros_like(mix_biases[0])]
        layers = [
            Layer(
                _without(mix.bias, query, key, value),
                Dense(mix.weight),
                Norm(first.weight, first.bias + narrow.bias, first.eps),
                _without(narrow.bias, widen),
                Dense(narrow.weight),
                Norm(second.weight, second.bias + next_bias, second.eps),
            )
            for (query, key, value, mix, first, widen, narrow, second), next_bias in zip(
                parts, following, strict=True
            )
        ]
        heads = transformer.config.num_attention_heads
        return cls(mix_biases[0], layers, heads, len(layers[0].widen.weight))

    def __call__(self, states: Tensor, attend: Attend) -> Tensor:
        """[tokens, dimensions] in and out. Every layer writes into the same two buffers."""
        projected = states.new_empty(len(states), 3 * states.shape[1])
        inner = states.new_empty(len(states), self.inner_size)
        states = states.add_(self.first_bias)
        for layer in self.layers:
            by_head = layer.project(states, projected).unflatten(1, (3, self.heads, -1))
            mixed = attend(*by_head.unbind(1)).flatten(1)
            states = layer.first_norm(layer.mix.add_to(states, mixed))
            states = layer.second_norm(layer.narrow.add_to(states, layer.widen.gelu(states, inner)))
        return states


def _without(shift: Tensor, *steps: torch.nn.Linear) -> Dense:
    """These steps side by side, for inputs to which `shift` has been added."""
    weight = steps[0].weight if len(steps) == 1 else torch.cat([step.weight for step in steps])
    bias = torch.cat([step.bias for step in steps]).float() - weight.float() @ shift.float()
    return Dense(weight, bias.to(weight.dtype))
