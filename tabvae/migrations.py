"""What an older model file leaves unsaid."""

from typing import Any

from .models import Model

AUTHORS_OF_FORMAT_2 = {
    "mix_heads": True,
    "taper": 0.5,
    "activation": "relu",
    "shared_readout": True,
    "shared_validation": True,
}
"""The layers that `sizes="authors"` implied. They are not quite the authors', and a file that has them keeps them."""


def recipe(state: dict[str, Any], model: type[Model]) -> dict[str, Any]:
    """The file's settings. Before format 3, which has a history, `sizes` and `elbo` implied some others."""
    settings = state["recipe"]
    if "history" in state:
        return settings
    if settings.get("sizes") == "authors":
        variance = "predicted" if getattr(model, "reads_tokens", False) else "fixed"
        return settings | AUTHORS_OF_FORMAT_2 | {"variance": variance}
    return settings | {"variance": "fixed" if settings.get("elbo") == "joint" else "fitted"}
