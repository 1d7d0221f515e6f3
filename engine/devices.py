"""Which device to compute on, and what it is good at."""

import torch


def default_device(*, gpu_allowed: bool = True) -> torch.device:
    """A Ray worker that asked for no GPU still sees them all, so it must say so."""
    return torch.device("cuda" if gpu_allowed and torch.cuda.is_available() else "cpu")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Without instructions for it, bfloat16 is emulated and slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()


def use_threads(count: int) -> None:
    """For a process that only computes."""
    torch.set_num_threads(count)
    torch.set_flush_denormal(True)  # probabilities that underflow would slow every product
