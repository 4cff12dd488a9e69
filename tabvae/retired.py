"""Names that nothing here uses, and that programs written for an earlier release may."""

from typing import Any

from .models import Recipe


class WatchedRecipe:
    """A view of a recipe that notes which settings are `read`."""

    def __init__(self, recipe: Recipe) -> None:
        self.recipe, self.read = recipe, set[str]()

    def __getattr__(self, name: str) -> Any:
        self.read.add(name)
        return getattr(self.recipe, name)
