"""Where tensors live, how much work fits there at once, and seeded randomness."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from numpy.random import SeedSequence

from core.errors import KparError

_GLOBAL_GENERATOR = threading.RLock()


def choose_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise KparError(f"Unknown device {name!r}; choose auto, cpu or cuda.")
    if name == "cuda" and not torch.cuda.is_available():
        raise KparError("Device 'cuda' was asked for, but PyTorch finds no GPU; use 'cpu' or 'auto'.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def block_size(device: torch.device, cells_each: int) -> int:
    """How many things to work on at once, when each needs `cells_each` numbers in the largest tensor.

    A CPU is fastest on blocks that stay in its cache, a GPU on the largest that fit its free memory.
    """
    cells = 2**22
    if device.type == "cuda":
        unused_pool = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
        cells = min(2**29, (torch.cuda.mem_get_info(device)[0] + unused_pool) // 128)
    return max(1, cells // max(1, cells_each))


def block_lengths(work: torch.Tensor, cells_each: int) -> list[int]:
    """How many things go in each block, when they differ in cost. `work` is the running total of their units."""
    return (work // block_size(work.device, cells_each)).unique_consecutive(return_counts=True)[1].tolist()


def generator_for(device: torch.device, *keys: int) -> torch.Generator:
    """A private stream for one use, such as (seed, step), so that no draw depends on earlier ones."""
    seeds = SeedSequence(0, spawn_key=[key % 2**32 for key in keys])
    return torch.Generator(device).manual_seed(int(seeds.generate_state(1)[0]))


def shuffled(count: int, device: torch.device, *keys: int) -> torch.Tensor:
    """A permutation that is the same on every device."""
    return torch.randperm(count, generator=generator_for(torch.device("cpu"), *keys), device="cpu").to(device)


@contextmanager
def seeded_globally(seed: int) -> Iterator[None]:
    """For library code that draws from torch's global CPU generator, which all threads share."""
    with _GLOBAL_GENERATOR, torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        yield
