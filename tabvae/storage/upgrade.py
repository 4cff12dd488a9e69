"""All that is known about older formats: what their files lack, and what they call by another name.

Format 2 added a checksum, users' own classes, a subject and possible values, and a questionnaire for a label. Format 3
added the history of training, relations, and a setting for each way in which the authors' networks differ from ours.
In format 4, a recipe holds only its own model's settings, floats can be whole numbers, and relations include products,
orders and labels for none.
"""

import math
from typing import Any

import torch
from torch import Tensor

FORMAT = 4

State = dict[str, Any]
Tensors = dict[str, Tensor]

UNSTATED_SETTINGS = {
    "checks": 10,
    "scaling": "standard",
    "keep": "error",
    "shared_validation": False,
    "sizes": "ours",
    "sigmoid": False,
    "log_variance": False,
    "mix_heads": False,
    "checked_draws": 0,
    "kl_start": 0.0,
    "reconstructions": 0,
    "taper": 1.0,
    "activation": "silu",
    "token": "x,xe,b",
    "scaled_sum": True,
    "encoding": 0,
    "direct_latent": False,
    "shared_readout": False,
    "label_weight": 1.0,
    "rounds": 0,
    "possible_values": False,
    "twins": False,
    "shortlist": 0,
    "bundle": 1,
}
"""How a model was built before there was a setting to say otherwise."""

AUTHORS_OF_FORMAT_2 = {
    "mix_heads": True,
    "taper": 0.5,
    "activation": "relu",
    "shared_readout": True,
    "shared_validation": True,
}
"""The layers that `sizes="authors"` implied. They are not quite the authors', and a file that has them keeps them."""

VISITS_OF_FORMAT_2 = 16
"""How many of a subject's rows such a model learned to consult. It took their columns as unrelated."""

MODULES_OF_FORMAT_3 = {"kin": "visits", "advisers": "source_gates"}


def upgrade(format: int, kind: str, state: State, tensors: Tensors) -> tuple[State, Tensors]:
    """The state and tensors of an "Imputer" or a "Questionnaire", as today's format would hold them."""
    if kind == "Questionnaire":
        imputer, tensors = upgrade(format, "Imputer", state["imputer"], tensors)
        return whole_questionnaire(state) | {"imputer": imputer}, tensors
    if format < 3:
        state, tensors = as_format_3(state, tensors)
    if format < 4:
        state, tensors = as_format_4(state, tensors)
    return state | {"schema": whole_schema(state["schema"])}, tensors


def as_format_3(state: State, tensors: Tensors) -> tuple[State, Tensors]:
    recipe, curve = state["recipe"], state["curve"] or ()
    if recipe.get("sizes") == "authors":
        decodes_tokens = any(name.startswith("decoder.1.") for name in tensors)  # as T-PVAE does
        implied = AUTHORS_OF_FORMAT_2 | {"variance": "predicted" if decodes_tokens else "fixed"}
    else:
        implied = {"variance": "fixed" if recipe["elbo"] == "joint" else "fitted"}
    if "kin.values" in tensors:
        visit = torch.cat([torch.arange(rows) for rows in state["schema"]["subject"]["visits"]])
        consulted = tensors["kin.values"].where(visit[:, None] < VISITS_OF_FORMAT_2, math.nan)
        tensors = tensors | {"kin.values": consulted, "kin.within": torch.eye(len(state["schema"]["numbers"]))}
    history = {"step": [step for step, _ in curve], "loss": math.nan, "validation": [error for _, error in curve]}
    return {"rows": math.inf} | state | {"recipe": UNSTATED_SETTINGS | recipe | implied, "history": history}, tensors


def as_format_4(state: State, tensors: Tensors) -> tuple[State, Tensors]:
    least_deviation = 0.0 if state["recipe"]["log_variance"] else 0.02
    unstated = {"least_deviation": least_deviation, "training": "ours", "patience": 0, "momentum": 0.9, "pooled": False}
    recipe = unstated | state["recipe"]
    renamed = {}
    for name, tensor in tensors.items():
        module, dot, rest = name.partition(".")
        renamed[MODULES_OF_FORMAT_3.get(module, module) + dot + rest] = tensor
    for name in [name for name in renamed if name.endswith(".by_column")]:  # a gate had no bias for the whole table
        renamed[name.removesuffix("by_column") + "bias"] = torch.zeros(renamed[name].shape[1])
    parameters = state["parameters"] | {"whole_numbers": False}
    return state | {"parameters": parameters, "recipe": recipe, "row_hashes": []}, renamed


def whole_schema(schema: State) -> State:
    numbers = [{"midnights": False, "values": ()} | column for column in schema["numbers"]]
    constraints = [as_constraints(**sums) for sums in schema.get("sums", [])]
    return {"subject": None, "constraints": constraints, "lookups": [], "absences": []} | schema | {"numbers": numbers}


def as_constraints(columns: list, weights: list, constants: list, totals: list, **about_columns: list) -> State:
    """Format 3 had only sums, as a matrix with the place of each row's total."""
    formulas = []
    for row, constant, total in zip(weights, constants, totals, strict=True):
        places = [*(k for k, weight in enumerate(row) if weight and k != total), total]
        terms = {"columns": [columns[k] for k in places], "weights": [row[k] for k in places]}
        formulas.append({"kind": "sum", "constant": constant} | terms)
    return {"columns": columns, "formulas": formulas} | about_columns


def whole_questionnaire(state: State) -> State:
    """With no `limits` of its calibration rows, those of the training rows stand in."""
    settings = {"size": None, "per_class": False, "known": [], "draws": 10} | state["settings"]
    return {"limits": {}, "familiar": False, "repeats": False} | state | {"settings": settings}
