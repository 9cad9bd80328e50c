"""Saved models: an .npz of plain arrays, one of which is a JSON header. See docs/models.md."""

import json
import os
import zipfile
from importlib import import_module
from typing import Any

import numpy as np

from pyminer._atomic import replacing
from pyminer._checks import Default
from pyminer._config import require_memory
from pyminer._lazy import FAMILIES
from pyminer._mapped import Archive, write_archive
from pyminer._model import Model
from pyminer._packing import pack, unpack
from pyminer._types import AnyArray

FORMAT_VERSION = 1
HASH_SCHEME = 1


def save(model: Model, path: str | os.PathLike[str]) -> None:
    """Save a model to one file. An existing file is replaced only once the new one is whole.

    >>> import pyminer
    >>> model = pyminer.itemsets.FrequentItemsets(2).fit([["tea", "jam"], ["tea"]])
    >>> pyminer.save(model, "itemsets.npz")
    >>> pyminer.load("itemsets.npz").query(["tea"])
    2
    """
    name = ".".join([*type(model).__module__.split(".")[1:2], type(model).__name__])
    if _find_class(name) is not type(model):
        raise TypeError(f"cannot save a {type(model).__name__}: use joblib.dump for that")
    arrays: dict[str, AnyArray] = {}

    def pack_all(values: dict[str, Any]) -> dict[str, Any]:
        packed = {}
        for key, value in values.items():
            try:
                packed[key] = pack(value, arrays)
            except TypeError as error:
                raise TypeError(
                    f"cannot save this {type(model).__name__}, because {key} holds {error}: "
                    "use joblib.dump for that"
                ) from None
        return packed

    parameters = model.get_params(deep=False)
    header = {
        "format": FORMAT_VERSION,
        "hash_scheme": HASH_SCHEME,
        "class": name,
        "parameters": pack_all({k: v for k, v in parameters.items() if not isinstance(v, Default)}),
        "state": pack_all(model._get_state()),
    }
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)
    with replacing(path) as file:
        write_archive(file, arrays)


def load(path: str | os.PathLike[str]) -> Any:
    """Load a model that `save` wrote. The file is checked, and no code in it is run."""
    with open(os.path.expanduser(path), "rb") as file:
        try:
            with Archive(file) as arrays:
                require_memory(arrays.bytes_to_load, f"The model in {path}", "Raise memory_limit.")
                return _restore(json.loads(arrays["header"].tobytes()), arrays)
        except MemoryError:
            raise
        except zipfile.BadZipFile as error:
            raise ValueError(f"{path} is damaged, or is not a saved model: {error}") from None
        except Exception as error:  # a damaged file can fail in any way that its readers can
            raise ValueError(f"cannot load {path}: {error}") from error


def _restore(header: dict[str, Any], arrays: Any) -> Model:
    if header["format"] > FORMAT_VERSION or header["hash_scheme"] > HASH_SCHEME:
        raise ValueError("a newer pyminer saved it")
    model_class = _find_class(header["class"])
    if model_class is None:
        raise ValueError(f"pyminer has no model {header['class']!r}")
    model = model_class(**{k: unpack(v, arrays) for k, v in header["parameters"].items()})
    model._set_state({k: unpack(v, arrays) for k, v in header["state"].items()})
    return model


def _find_class(name: str) -> type[Model] | None:
    family, _, class_name = name.partition(".")
    if family not in FAMILIES:
        return None
    package = import_module(f"pyminer.{family}")
    found = getattr(package, class_name) if class_name in package.__all__ else None
    return found if isinstance(found, type) and issubclass(found, Model) else None
