"""Where bfloat16 is worth using."""

import torch

from vqakit.models import check_precision


def fast_dtype(device: str, precision: str) -> torch.dtype:
    """bfloat16 on hardware that computes it natively, otherwise float32. Emulation is slower."""
    check_precision(precision)
    match device.partition(":")[0] if precision == "auto" else None:
        case "cpu":
            native = torch.cpu._is_avx512_bf16_supported()
        case "cuda":
            native = torch.cuda.is_bf16_supported(including_emulation=False)
        case _:
            native = False
    return torch.bfloat16 if native else torch.float32


def computing_in(dtype: torch.dtype, device: str) -> torch.autocast:
    return torch.autocast(device.partition(":")[0], torch.bfloat16, enabled=dtype != torch.float32)
