"""torch's global state, borrowed for a while and then put back."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext

import torch

CPU = torch.device("cpu")
GLOBAL_STATE = threading.RLock()
"""All threads share that state, so they take turns."""


@contextmanager
def in_float32(device: torch.device = CPU) -> Iterator[None]:
    """The models work in float32, whatever a program has made torch's default, and also within its `autocast`."""
    with GLOBAL_STATE if torch.get_default_dtype() != torch.float32 else nullcontext():
        before = torch.get_default_dtype()
        torch.set_default_dtype(torch.float32)
        try:
            with torch.autocast(device.type, enabled=False):
                yield
        finally:
            torch.set_default_dtype(before)


@contextmanager
def seeded(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Draw torch's random numbers from `seed`, on the CPU and on `device`. No other device is touched."""
    accelerators = [] if device.type == "cpu" else [device]
    with GLOBAL_STATE, in_float32(device), torch.random.fork_rng(accelerators, device_type=device.type):
        torch.default_generator.manual_seed(seed)
        if accelerators:
            state = torch.Generator(device).manual_seed(seed).get_state()
            torch.get_device_module(device).set_rng_state(state, device)
        yield
