"""Turns whatever a caller has into a model, a selection and a choice of passes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

import numpy as np
import numpy.typing as npt

from .. import formats
from ..formats import Model, Selection
from ..formats.recording import TAKES_NO_OPTIONS, Recording
from ..formats.tensorflow import live
from ..graph import Graph, JitscopeError, NDArray, Program
from ..passes import PassChoice
from ..passes.registry import FIXES

Source: TypeAlias = Any
"""A path, `demo:NAME`, a `Model`, a `Graph`, a GraphDef, a `tf.function` or a concrete function."""
Feeds: TypeAlias = Sequence[Mapping[str, npt.ArrayLike]] | str | os.PathLike[str] | None
"""One dict of arrays for each call, or the path of an `.npz` file."""


class Options(TypedDict, total=False):
    """The keywords that stand for the command line's flags of the same names."""

    fetch: Sequence[str]
    signature: str
    inputs: Sequence[str]
    steps: int
    seed: int
    pipeline: str
    passes: Sequence[str]
    also: Sequence[str]
    settings: Mapping[str, object]


@dataclass(frozen=True)
class Setup:
    model: Model
    selection: Selection
    choice: PassChoice

    def program(self) -> Program:
        return formats.make_program(self.model, self.selection)


def read_model(source: Source) -> Model:
    if isinstance(source, Model):
        return source
    if isinstance(source, str | os.PathLike):
        return formats.load(os.fspath(source))
    if isinstance(source, Graph):
        return Model("graph", "Graph", source)
    if type(source).__name__ == "GraphDef":
        return Model("graph", "GraphDef", live.read_graphdef(source))
    if live.is_concrete_function(source):
        return live.read_concrete_function(source)
    if live.is_function(source):
        return live.read_concrete_function(live.trace(source, ()))
    raise JitscopeError(
        f"Cannot read a graph from a {type(source).__name__}. "
        "Give a path, a GraphDef, a tf.function or a concrete function. "
        "For a Keras model or a JAX function, call it inside `with jitscope.watch():`."
    )


def read_any(source: Source, workload: Feeds, options: Options) -> Setup | Recording:
    if not isinstance(source, str | os.PathLike):
        return read_setup(source, workload, options)
    found = formats.load_any(os.fspath(source))
    if isinstance(found, Model):
        return replace(read_setup(found, workload, options), choice=_choice(source, options))
    if workload or options:
        raise JitscopeError(TAKES_NO_OPTIONS)
    return found


def read_setup(source: Source, workload: Feeds, options: Options) -> Setup:
    if unknown := options.keys() - Options.__annotations__:
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    choice = _choice(source, options)
    feeds = None
    if isinstance(workload, str | os.PathLike):
        feeds = formats.read_feeds(Path(workload))
    elif isinstance(workload, Mapping):
        raise JitscopeError("A workload is a list with one dict for each call. Write [feeds].")
    elif workload and live.is_function(source):
        calls = [live.read_call(source, **step) for step in workload]
        source = live.trace(source, calls)
        feeds = feeds_of(live.input_names(source), calls)
    elif workload:
        steps = enumerate(workload)
        feeds = {f"{n}/{name}": np.asarray(v) for n, step in steps for name, v in step.items()}
    selection = Selection(
        _several(options.get("fetch", ())),
        options.get("signature"),
        feeds,
        _several(options.get("inputs", ())),
        options.get("steps"),
        options.get("seed", 0),
    )
    return Setup(read_model(source), selection, choice)


def feeds_of(names: Sequence[str], calls: Sequence[live.RecordedCall]) -> dict[str, NDArray]:
    return {
        f"{number}/{name}": array
        for number, call in enumerate(calls)
        for name, array in zip(names, call.tensors, strict=True)
    }


def _choice(source: Source, options: Options) -> PassChoice:
    is_jit_compiled = live.is_jit_compiled(source)
    base = PassChoice("jit-compile") if is_jit_compiled else PassChoice.for_source(source)
    passes = _several(options["passes"]) if "passes" in options else None
    also = _several(options.get("also", ()))
    pipeline = options.get("pipeline")
    if is_jit_compiled and pipeline == "fix":
        pipeline = FIXES[base.pipeline]
    return base.overridden(pipeline, passes, also, options.get("settings", {}))


def _several(names: Sequence[str]) -> Sequence[str]:
    """A lone string is one name, and not its letters."""
    return (names,) if isinstance(names, str) else names
