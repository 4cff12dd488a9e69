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
    "tabvae.models.recipes": "tabvae.models",
    **{f"tabvae.study.{name}": f"tabvae.study.{group}.{name}" for group in STUDY for name in STUDY[group].split()},
}


class Alias(MetaPathFinder, Loader):
    """Answers an import of an old path with the very module at the new one, which is loaded only then."""

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> ModuleSpec | None:
        return ModuleSpec(fullname, self) if fullname in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = import_module(MOVED[module.__name__])


sys.meta_path.append(Alias())
