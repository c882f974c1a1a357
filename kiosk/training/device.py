"""Selects the torch device, the compute precision and the data loader's worker count."""

import torch

MAX_WORKER_COUNT = 12

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def create_autocast() -> torch.autocast:
    """Return a bfloat16 autocast context, enabled only where the hardware supports bfloat16.

    Native bfloat16 doubles throughput; emulated bfloat16 is much slower than float32.
    """
    if DEVICE.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = torch.cpu._is_avx512_bf16_supported()
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=has_bfloat16)


def get_default_worker_count() -> int:
    """Return the data loader's worker count: one per core on CUDA, else about one per four."""
    core_count = torch.get_num_threads()
    return min(MAX_WORKER_COUNT, core_count if DEVICE.type == "cuda" else (core_count + 2) // 4)
