from importlib import import_module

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


@pytest.mark.parametrize("path", RELEASED)
def test_released_names_are_still_at_their_old_paths(path):
    assert [name for name in RELEASED[path].split() if not hasattr(import_module(path), name)] == []


@pytest.mark.parametrize("old", [old for old, new in MOVED.items() if " " not in new])
def test_an_old_path_gives_the_very_module_at_the_new_one(old):
    assert import_module(old) is import_module(MOVED[old])
    assert import_module(old).__spec__.name == MOVED[old]
