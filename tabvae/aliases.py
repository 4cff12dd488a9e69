"""Modules that have moved stay importable under the paths that they were released with."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

STUDY = {
    "harness": "cache parameters records runs",
    "experiments": "adapters baselines benchmarks eedi imputation intervals mnist peers protocol published questions "
    "report stopping",
    "display": "claims drawings figures",
}
MOVED = {
    "tabvae.asking": "tabvae.acquisition.asking",
    "tabvae.models.attention": "tabvae.models.lewis.attention",
    "tabvae.models.paper": "tabvae.models.lewis.base",
    "tabvae.models.pixels": "tabvae.models.lewis.tuning.pixels",
    "tabvae.models.pvae": "tabvae.models.lewis.pvae tabvae.models.lewis.tuning.pvae",
    "tabvae.models.recipes": "tabvae.models",
    "tabvae.models.rupert": "tabvae.models.lewis.networks",
    "tabvae.models.tokens": "tabvae.models.lewis.tokens tabvae.models.readout",
    "tabvae.models.vaes": "tabvae.models.lewis.networks",
    "tabvae.recipe": "tabvae.models.settings tabvae.retired",
    **{f"tabvae.study.{name}": f"tabvae.study.{group}.{name}" for group in STUDY for name in STUDY[group].split()},
}
"""Each old path, and the module or modules that now hold its names."""


class Alias(MetaPathFinder, Loader):
    """Answers an import of an old path with the very module at the new one, or with the names of all its heirs."""

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if fullname in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        heirs = [import_module(path) for path in MOVED[module.__name__].split()]
        if len(heirs) == 1:
            sys.modules[module.__name__] = heirs[0]
        for heir in heirs:
            vars(module).update({name: value for name, value in vars(heir).items() if not name.startswith("__")})


sys.meta_path.append(Alias())
