"""What an older model file leaves unsaid."""

import math
from typing import Any

import torch
from torch import Tensor

from .models import Model

AUTHORS_OF_FORMAT_2 = {
    "mix_heads": True,
    "taper": 0.5,
    "activation": "relu",
    "shared_readout": True,
    "shared_validation": True,
}
"""The layers that `sizes="authors"` implied. They are not quite the authors', and a file that has them keeps them."""
KIN_OF_FORMAT_2 = 16
"""How many of a subject's rows such a model learned to consult. It took their columns as unrelated."""


def upgraded(
    state: dict[str, Any], tensors: dict[str, Tensor], model: type[Model]
) -> tuple[dict[str, Any], dict[str, Tensor]]:
    """A file's state and tensors as format 3 would hold them. That is the first format with a history."""
    if state["recipe"].get("log_variance"):
        state = state | {"recipe": {"least_deviation": 0.0} | state["recipe"]}
    if "history" in state:
        return state, tensors
    state = {"rows": math.inf, "history": None} | state | {"recipe": state["recipe"] | implied(state["recipe"], model)}
    if "kin.values" in tensors:
        visit = torch.cat([torch.arange(rows) for rows in state["schema"]["subject"]["visits"]])
        consulted = tensors["kin.values"].where(visit[:, None] < KIN_OF_FORMAT_2, math.nan)
        tensors = tensors | {"kin.values": consulted, "kin.within": torch.eye(len(state["schema"]["numbers"]))}
    return state, tensors


def implied(settings: dict[str, Any], model: type[Model]) -> dict[str, Any]:
    """The settings that `sizes` and `elbo` stood for."""
    if settings.get("sizes") == "authors":
        return AUTHORS_OF_FORMAT_2 | {"variance": "predicted" if getattr(model, "reads_tokens", False) else "fixed"}
    return {"variance": "fixed" if settings.get("elbo") == "joint" else "fitted"}
