import json
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from tabvae.aliases import MOVED

# Every name that the chapters of the first release use.
RELEASED = {
    "tabvae": "Imputer MaskedCQR Questionnaire acquire load_dataset oracle_length read_table write_table",
    "tabvae.asking": "Acquisition acquire",
    "tabvae.conformal": "GaussianLinear coverage_by_pattern",
    "tabvae.conformal.coverage": "pattern_names",
    "tabvae.models": "Layout MODELS Recipe",
    "tabvae.models.attention": "ISAB PMA SAB",
    "tabvae.models.pvae": "PVAE divergence",
    "tabvae.models.rupert": "Rupert",
    "tabvae.models.tokens": "Readout Tokens",
    "tabvae.models.vaes": "PointNetPVAE TransformerEncoderPVAE TransformerPVAE",
    "tabvae.recipe": "Recipe WatchedRecipe",
    "tabvae.study.benchmarks": "KEYS measure",
    "tabvae.study.cache": "fit_once remember timed",
    "tabvae.study.claims": "headlines lewis paired show_verdicts zaffran",
    "tabvae.study.drawings": "draw_block draw_digits draw_masking draw_models",
    "tabvae.study.eedi": "likeliest_answers simulated_class",
    "tabvae.study.figures": "BLUE GREY ORANGE SKY beside label legend look panels plot_methods quote show "
    "use_style wide with_errors",
    "tabvae.study.imputation": "PACKAGED_TABLES PAPER_MODELS SMALL_TABLES VAES keys_for score task_for",
    "tabvae.study.intervals": "MASKING concrete extremes gaussian of_poster summarise",
    "tabvae.study.mnist": "completions packaged_images weights_path",
    "tabvae.study.parameters": "as_list choice choices count mapping repeat_seeds seed_list share start table_grid",
    "tabvae.study.peers": "FAST_PEERS MIXED_TABLES ablation attended_rows mechanisms mixed penguins_path",
    "tabvae.study.protocol": "Task hide_cells",
    "tabvae.study.published": "on_five_splits on_paper_split published",
    "tabvae.study.questions": "eddi_terms information_curve keys_with_strategies",
    "tabvae.study.records": "read_records record_path",
    "tabvae.study.report": "cells_to_hide check_output errors_by_column pool",
    "tabvae.study.runs": "check_against_reference grid run",
    "tabvae.study.stopping": "TABLES model_for native_quantiles oracle_widths questionnaires train_and_pool "
    "within_fifteen_percent",
}
TOP = Path(__file__).parents[1]
OF_SECOND_RELEASE = json.loads((TOP / "tests" / "saved" / "2" / "names.json").read_text())


@pytest.mark.parametrize(("path", "names"), [*RELEASED.items(), *OF_SECOND_RELEASE.items()], ids=lambda text: text[:40])
def test_released_names_are_still_at_their_old_paths(path, names):
    assert [name for name in names.split() if not hasattr(import_module(path), name)] == []


@pytest.mark.parametrize("old", [old for old, new in MOVED.items() if " " not in new])
def test_an_old_path_gives_the_very_module_at_the_new_one(old):
    assert import_module(old) is import_module(MOVED[old])
    assert import_module(old).__spec__.name == MOVED[old]


def test_a_wheel_holds_both_packages_and_the_released_command(tmp_path):
    source = tmp_path / "source"
    for folder in "tabvae", "book/tabvae_study":
        shutil.copytree(TOP / folder, source / folder)
    for name in "pyproject.toml", "README.md":
        shutil.copy(TOP / name, source)
    build = "from setuptools.build_meta import build_wheel; build_wheel('..')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), installed := tmp_path / "installed", "zip")

    command = [sys.executable, "-v", "-m", "tabvae.study.reproduce", "--help"]
    run = subprocess.run(command, cwd=installed, capture_output=True, text=True, check=True)
    assert "--check" in run.stdout and str(installed / "tabvae_study" / "experiments" / "catalogue.py") in run.stderr
    assert (installed / "tabvae_study" / "experiments" / "inference.R").exists()
