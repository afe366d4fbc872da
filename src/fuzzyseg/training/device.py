"""Where training computes, and in how many bits."""

import torch

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def quick_precision() -> torch.autocast:
    """16 bits, if the device computes in them itself. Emulating that is slower than 32 bits."""
    if DEVICE.type == "cuda":
        has_bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        has_bfloat16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return torch.autocast(DEVICE.type, torch.bfloat16, enabled=has_bfloat16)
