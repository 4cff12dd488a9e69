"""A digest of a value that changes whenever the value, or any code of the user's that it can reach, changes."""

import dis
import hashlib
import io
import pickle
import sys
import sysconfig
from collections.abc import Iterator
from functools import cache, cached_property
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import CodeType, FunctionType, MappingProxyType, ModuleType
from typing import Any

import numpy as np
import pandas as pd
import torch

import tabvae

PACKAGES = [Path(tabvae.__file__).parent, Path(__file__).parents[1]]
"""The folders of `tabvae` and of `tabvae_study`."""
LIBRARIES = [*PACKAGES, *(Path(sysconfig.get_path(name)) for name in ("stdlib", "platstdlib", "purelib", "platlib"))]

BOOKKEEPING = {"__dict__", "__weakref__", "__slotnames__", "__firstlineno__", "__dataclass_fields__", "_abc_impl"}
"""What Python adds to a class by itself."""


def is_installed(file: str) -> bool:
    return any(Path(file).is_relative_to(folder) for folder in LIBRARIES)


@cache
def library_version(module: str) -> str | None:
    """The version of the library that a module belongs to; None if the module is the user's own."""
    top = sys.modules.get(module.partition(".")[0])
    file = getattr(top, "__file__", None)
    if module != "__main__" and (is_installed(file) if file else module in sys.builtin_module_names):
        return str(getattr(top, "__version__", ""))
    return None


def names_in(code: CodeType, *operations: str) -> Iterator[str]:
    """What the code, and the code nested in it, hands to these operations."""
    yield from (step.argval for step in dis.get_instructions(code) if step.opname in operations)
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant, *operations)


def own_imports(code: CodeType) -> list[ModuleType]:
    """The user's modules that a function imports in its body."""
    found = {name: name and find_spec(name.partition(".")[0]) for name in names_in(code, "IMPORT_NAME")}
    own = [name for name, spec in found.items() if spec and spec.has_location and not is_installed(str(spec.origin))]
    return list(map(import_module, own))


class Describer(pickle.Pickler):
    """Pickles a library's code by name and version, and the user's by its content. Nothing can load the result."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file, protocol=5)
        self.seen: dict[int, tuple[int, Any]] = {}  # holding each value keeps its id from being reused

    def persistent_id(self, value: Any) -> Any:
        if type(value) is str:  # or pickle would tell equal texts apart by their addresses
            return value.encode(errors="surrogatepass")
        if isinstance(value, FunctionType | type | ModuleType):
            return self.of_code(value)
        if isinstance(value, CodeType):  # no file name and no line numbers, which differ between two runs of a cell
            return [
                value.co_code,
                value.co_exceptiontable,
                list(value.co_consts),
                [*value.co_names, *value.co_varnames],
            ]
        if isinstance(value, pd.DataFrame):
            types = [[str(dtype), list(getattr(dtype, "categories", []))] for dtype in value.dtypes]
            return [list(value.columns), types, pd.util.hash_pandas_object(value).to_numpy()]
        if isinstance(value, torch.Tensor):
            return [value.numpy(force=True)]
        if isinstance(value, np.ndarray) and not value.dtype.hasobject and type(value) is np.ndarray:
            return [str(value.dtype), list(value.shape), value.tobytes()]
        if isinstance(value, set | frozenset):
            return sorted(map(digest, value))
        if isinstance(value, MappingProxyType):
            return [dict(value)]
        if isinstance(value, staticmethod | classmethod) or hasattr(type(value), "cache_info"):  # functools' caches
            return [value.__wrapped__]
        if isinstance(value, property | cached_property):
            return [value.fget if isinstance(value, property) else value.func]
        return None

    def of_code(self, value: Any) -> list[Any]:
        module = value.__name__ if isinstance(value, ModuleType) else value.__module__ or "__main__"
        name, version = getattr(value, "__qualname__", module), library_version(module)
        executed = module == "builtins" and "__module__" in vars(value)  # a class from `exec` passes for a built-in
        if version is not None and "<" not in name and not executed:
            return [module, name, version]
        if id(value) in self.seen:
            return [self.seen[id(value)][0]]
        self.seen[id(value)] = len(self.seen), value
        if isinstance(value, ModuleType):
            return [name, {key: item for key, item in vars(value).items() if not key.startswith("__")}]
        if isinstance(value, type):
            return [name, list(value.__bases__), {k: v for k, v in vars(value).items() if k not in BOOKKEEPING}]
        scope = value.__globals__ if version is None else {}
        used = {name: scope[name] for name in names_in(value.__code__, "LOAD_GLOBAL", "LOAD_NAME") if name in scope}
        closure = [cell.cell_contents for cell in value.__closure__ or ()]
        return [
            value.__code__,
            value.__defaults__,
            value.__kwdefaults__,
            closure,
            used,
            own_imports(value.__code__) if scope else [],
        ]


def digest(value: Any) -> str:
    """A function counts with its defaults and with the variables, functions and classes that it names."""
    Describer(file := io.BytesIO()).dump(value)
    return hashlib.sha256(file.getbuffer()).hexdigest()
