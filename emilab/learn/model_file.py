"""A model as one file: a NumPy archive of its arrays, and JSON that says how they fit together. No pickle."""

import base64
import io
import json
import zipfile
import zlib
from dataclasses import replace
from functools import lru_cache
from typing import Any, get_args, get_type_hints

import numpy as np
from numpy.typing import NDArray

from emilab import __version__
from emilab.core.errors import EmilabError
from emilab.core.profile import LabelClass, Profile
from emilab.core.snapshot import Snapshot
from emilab.learn.catalog import METHODS
from emilab.learn.detectors import Detectors
from emilab.learn.examples import same_class
from emilab.learn.extraction import ExtractionPlan
from emilab.learn.model import Classifier, DecisionRule, Model, Specimen
from emilab.learn.results import Request
from emilab.learn.scopes import Condition, Scope, Scopes

MODEL_SUFFIX = ".emimodel"
FORMAT = 1
MOST_BYTES = 5_000_000
_MOST_BYTES_UNPACKED = 200_000_000
_HEADER = "emilab_model"
_COMMON_TYPES = (
    Request,
    LabelClass,
    ExtractionPlan,
    Detectors,
    Condition,
    Scope,
    Classifier,
    DecisionRule,
    Specimen,
)


def model_bytes(model: Model) -> bytes:
    """Return the file's content. It holds the classes' names, and no other text of the project."""
    method, arrays = model.scopes.plan.extractor, dict[str, NDArray[Any]]()
    if method.fitted_type is None:
        raise EmilabError(
            f"{model.request.method} compares new signals with the labelled samples, so it cannot be saved."
        )

    def encoded(value: Any) -> Any:
        if isinstance(value, np.ndarray | np.generic):
            arrays[name := f"array_{len(arrays)}"] = np.asarray(value)
            return {"array": name}
        if hasattr(value, "_fields"):
            return {
                "type": type(value).__name__,
                "fields": {k: encoded(v) for k, v in value._asdict().items()},
            }
        if isinstance(value, tuple | list):
            return [encoded(each) for each in value]
        return {"json": value} if isinstance(value, dict) else value

    scopes = model.scopes
    labelled = [(one, count, sorted(scopes.classes[one])) for one, count in scopes.recordings.items()]
    parts = (
        model.request,
        model.classes,
        scopes.plan,
        scopes.detectors,
        labelled,
        list(model.classifiers.items()),
        model.specimens,
        model.learned_from,
    )
    header = {
        "format": FORMAT,
        "emilab": __version__,
        "method": model.request.method,
        "features": method.version,
    }
    text = json.dumps(header | {"model": encoded(parts)}).encode()
    np.savez_compressed(
        content := io.BytesIO(), allow_pickle=False, **{_HEADER: np.frombuffer(text, np.uint8)}, **arrays
    )
    return content.getvalue()


def model_from_bytes(content: bytes, name: str) -> Model:
    """Return the model of a file called `name`, or raise `EmilabError` if it is damaged or newer."""
    try:
        with zipfile.ZipFile(io.BytesIO(content)) as members:
            if sum(member.file_size for member in members.infolist()) > _MOST_BYTES_UNPACKED:
                raise ValueError("too large")
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            return replace(_decoded_model(dict(archive), name), name=name)
    except (
        zipfile.BadZipFile,
        zlib.error,
        OSError,
        EOFError,
        ValueError,
        LookupError,
        TypeError,
        AttributeError,
        RuntimeError,
        MemoryError,
    ) as error:
        raise EmilabError(
            f"“{name}” is damaged, or is no emilab model file. Export the model again."
        ) from error


def _decoded_model(arrays: dict[str, NDArray[Any]], name: str) -> Model:
    header = json.loads(arrays[_HEADER].tobytes())
    newer = EmilabError(
        f"“{name}” was written by a newer emilab ({header['emilab']}). Update emilab to use it."
    )
    if header["format"] > FORMAT or header["method"] not in METHODS:
        raise newer
    method = ExtractionPlan(header["method"], Request("").options, None, None).extractor
    if header["features"] > method.version:
        raise newer
    if header["features"] < method.version:
        raise EmilabError(
            f"“{name}” uses features that this emilab no longer has. Export it again from its project."
        )
    types = _named_tuples([*_COMMON_TYPES, method.fitted_type])

    def decoded(node: Any) -> Any:
        if isinstance(node, list):
            return tuple(map(decoded, node))
        if not isinstance(node, dict):
            return node
        if "type" in node:
            return types[node["type"]](**{key: decoded(value) for key, value in node["fields"].items()})
        return arrays[node["array"]][()] if "array" in node else node["json"]

    request, classes, plan, detectors, labelled, classifiers, *rest = decoded(header["model"])
    counts = {one: count for one, count, _ in labelled}
    scopes = Scopes(plan, counts, {one: frozenset(of) for one, _, of in labelled}, detectors)
    return Model(request, classes, scopes, dict(classifiers), *rest)


def _named_tuples(kinds: Any) -> dict[str, type]:
    """Return by name the named tuples among these types and their fields: all that a file may create."""
    found: dict[str, type] = {}
    for kind in kinds:
        if hasattr(kind, "_fields"):
            found |= {kind.__name__: kind} | _named_tuples(get_type_hints(kind).values())
        found |= _named_tuples(get_args(kind))
    return found


def model_setting(content: bytes, name: str) -> dict[str, str]:
    """Return a model file as the value of the project's setting `model/<profile>`."""
    return {"name": name, "content": base64.b64encode(content).decode()}


def stored_model(snapshot: Snapshot, profile: Profile) -> Model | None:
    """Return the model file that the project remembers, with the project's own classes and detector settings."""
    setting = snapshot.settings.get(f"model/{profile}")
    if not setting:
        return None
    model = _stored(setting["content"], setting["name"])
    classes = tuple(same_class(snapshot, item) or item for item in model.classes)
    return replace(
        model, classes=classes, scopes=replace(model.scopes, detectors=Detectors.of(snapshot, profile))
    )


@lru_cache(maxsize=2)
def _stored(content: str, name: str) -> Model:
    return model_from_bytes(base64.b64decode(content), name)
