"""Reads again what a recipe names, for a link to a document that the server no longer holds."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

from ...formats import Model, load, read_feeds
from ...graph import JitscopeError, NDArray
from ...graph.text import parse
from .access import require_access
from .recipes import Provenance, Recipe
from .recordings import recorded_part, recording_at


def read_model(origin: Provenance) -> Model:
    if origin.text is not None:
        return Model("scratch pad", "text form", parse(origin.text))
    path = _path(origin, "graph")
    return recorded_part(recording_at(path), origin)[0] if _is_recorded(origin) else load(path)


def read_workload(origin: Provenance) -> Mapping[str, NDArray] | None:
    path = _path(origin, "graph's workload")
    if _is_recorded(origin):
        return recorded_part(recording_at(path), origin)[1].feeds
    return read_feeds(Path(path))


def part_of(model: Model, recipe: Recipe) -> Model:
    """The lesson's graph or the dump's module that the recipe means, from any other of them."""
    model = model.companions.get(recipe.graph, model)
    if model.dump and recipe.module and model.module is not model.dump.find(recipe.module):
        other = Model.of_dump(model.dump, recipe.module)
        return dataclasses.replace(model, graph=other.graph, notes=other.notes, module=other.module)
    return model


def _is_recorded(origin: Provenance) -> bool:
    return bool(origin.function or origin.dump)


def _path(origin: Provenance, what: str) -> str:
    if origin.path is None:
        raise JitscopeError(
            f"This {what} is no longer open on the server, which knows no path for it. "
            "Open it again."
        )
    require_access(origin.path)
    return origin.path
