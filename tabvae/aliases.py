"""Modules that have moved stay importable under the paths that they were released with."""

import sys
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

STUDY = {
    "harness": "cache experiment identity names parameters records references runs staleness",
    "experiments": "adapters baselines benchmarks catalogue coherence comparison diagnosis eedi headline imputation "
    "inference inference_designs inference_peers intervals kernel mnist own_table peers protocol published questions "
    "report stopping",
    "display": "claims drawings figures fills lewis verdicts zaffran",
}
ALSO_IN = {
    **dict.fromkeys(["claims", "figures", "lewis"], " tabvae_study.display.retired"),
    "verdicts": " tabvae_study.display.cards tabvae_study.display.retired",
    "report": " tabvae_study.experiments.retired",
}
"""Where else some of a study module's names have gone."""
FOLDERS = {f"tabvae.study.{folder}" for folder in STUDY}

MOVED = {
    "tabvae.acquisition.rewards": "tabvae.acquisition.answers tabvae.acquisition.eddi tabvae.acquisition.variance",
    "tabvae.asking": "tabvae.acquisition.asking",
    "tabvae.conformal.ruling_out": "tabvae.questionnaire.ruling_out",
    "tabvae.conformal.stopping": "tabvae.questionnaire.stopping",
    "tabvae.models.attention": "tabvae.models.lewis.attention",
    "tabvae.models.paper": "tabvae.models.lewis.base",
    "tabvae.models.pixels": "tabvae.models.lewis.tuning.pixels",
    "tabvae.models.pvae": "tabvae.models.lewis.pvae tabvae.models.lewis.tuning.pvae",
    "tabvae.models.recipes": "tabvae.models",
    "tabvae.models.rupert": "tabvae.models.lewis.networks",
    "tabvae.models.tokens": "tabvae.models.lewis.tokens tabvae.models.readout",
    "tabvae.models.vaes": "tabvae.models.lewis.networks",
    "tabvae.recipe": "tabvae.models.settings tabvae.retired",
    **{
        old: f"tabvae_study.{folder}.{name}" + ALSO_IN.get(name, "")
        for folder, names in STUDY.items()
        for name in names.split()
        for old in (f"tabvae.study.{name}", f"tabvae.study.{folder}.{name}")
    },
    "tabvae.study.experiments.side_by_side": "tabvae_study.experiments.benchmarks",
}
"""Each old path, and the module or modules that now hold its names."""


class Alias(MetaPathFinder, Loader):
    """Answers an import of an old path with the very module at the new one, or with the names of all its heirs."""

    def find_spec(self, fullname: str, *_: Any, **__: Any) -> ModuleSpec | None:
        is_folder = fullname in FOLDERS
        return ModuleSpec(fullname, self, is_package=is_folder) if is_folder or fullname in MOVED else None

    def exec_module(self, module: ModuleType) -> None:
        heirs = [import_module(path) for path in MOVED.get(module.__name__, "").split()]
        if len(heirs) == 1:
            sys.modules[module.__name__] = heirs[0]
        for heir in heirs:
            vars(module).update({name: value for name, value in vars(heir).items() if not name.startswith("__")})


sys.meta_path.append(Alias())
