"""Turns whatever a caller has into a model, a selection and a choice of passes."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeAlias, TypedDict

import numpy as np

from .. import formats
from ..formats import Model, Selection, live
from ..formats.hlo import HLO_TAKES_NO_OPTIONS
from ..formats.recording import TAKES_NO_OPTIONS, Recording
from ..graph import Graph, JitscopeError, Program
from ..graph.workload import Traces
from ..passes import PassChoice
from ..passes.registry import FIXES, ORIGINALS
from .functions import one_graph, real_traces
from .jax_functions import WATCH_JAX, is_for_jax, read_jax_function
from .stabilizing.report import latest_rewrite, original_of

Source: TypeAlias = Any
"""A path, `demo:NAME`, a `Model`, a `Graph`, a GraphDef, a `tf.function`, a concrete function, a
Keras model, or a JAX function or its lowering."""
Feeds: TypeAlias = Sequence[Mapping[str, Any]] | tuple[Any, ...] | str | os.PathLike[str] | None
"""One dict of arrays for each call, or the path of an `.npz` file. For Keras, a dataset; for JAX,
a tuple of example arguments."""


class Options(TypedDict, total=False):
    """The keywords that stand for the command line's flags of the same names."""

    fetch: Sequence[str]
    signature: str
    inputs: Sequence[str]
    steps: int
    seed: int
    pipeline: str
    target: str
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
    source = original_of(source)
    if isinstance(source, Model):
        return source
    if isinstance(source, str | os.PathLike):
        return formats.load(os.fspath(source))
    if isinstance(source, Graph):
        return Model("graph", "Graph", source)
    if type(source).__name__ == "GraphDef":
        return Model("graph", "GraphDef", live.read_graphdef(source))
    if is_for_jax(source, None):
        return read_jax_function(source, None)
    if live.is_concrete_function(source):
        return live.read_concrete_function(source)
    if live.is_function(source):
        return live.read_concrete_function(live.Tracer(source).without_calls())
    raise JitscopeError(
        f"Cannot read a graph from a {type(source).__name__}. "
        "Give a path, a GraphDef, a tf.function, a concrete function, or a Keras model with "
        f"a dataset. {WATCH_JAX}"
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


@dataclass(frozen=True)
class LiveSetup:
    """A live function with its calls."""

    function: Any
    calls: Sequence[live.Call]
    selection: Selection
    choice: PassChoice

    def traces(self) -> Traces:
        return real_traces(self.function, self.calls, self.selection)

    def general(self) -> Setup:
        return Setup(*one_graph(self.function, self.calls, self.selection), self.choice)

    @property
    def is_rewritten(self) -> bool:
        """Whether the choice is a fix, which works on one graph."""
        return self.choice.pipeline in ORIGINALS or "bound-shapes" in (self.choice.passes or ())


def read_live(source: Source, workload: Feeds, options: Options) -> LiveSetup | None:
    """None unless the source is live and the workload holds its calls."""
    if unknown := options.keys() - Options.__annotations__:
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    if isinstance(workload, Mapping):
        raise JitscopeError("A workload is a list with one dict for each call. Write [feeds].")
    if workload is None or isinstance(workload, str | os.PathLike):
        return None
    selection, source = _selection(options), original_of(source)
    if live.is_keras_model(source):
        function, calls = live.keras_calls(source, workload, selection.steps)
        plain: Options = {} if live.is_jit_compiled(function) else {"pipeline": "marked"}
        choice = _choice(function, plain | options)
        return LiveSetup(function, calls, replace(selection, steps=None), choice)
    if not (live.is_function(source) and (steps := list(workload))):
        return None
    calls = [live.Call((), step) for step in steps]
    return LiveSetup(source, calls, selection, _choice(source, options))


def read_setup(source: Source, workload: Feeds, options: Options) -> Setup:
    if is_for_jax(source, workload):
        source, workload = read_jax_function(source, workload), None
    if found := read_live(source, workload, options):
        return found.general()
    feeds = None
    if workload is None and (rewritten := latest_rewrite(source)):
        model, choice = rewritten
        return Setup(model, _selection(options), _overridden(choice, options))
    if isinstance(workload, str | os.PathLike):
        feeds = formats.read_feeds(Path(workload))
    elif workload:
        steps = enumerate(workload)
        feeds = {f"{n}/{name}": np.asarray(v) for n, step in steps for name, v in step.items()}
    model = read_model(source)
    if model.is_hlo and (workload or options):
        raise JitscopeError(HLO_TAKES_NO_OPTIONS)
    return Setup(model, replace(_selection(options), feeds=feeds), _choice(source, options))


def _selection(options: Options) -> Selection:
    return Selection(
        _several(options.get("fetch", ())),
        options.get("signature"),
        None,
        _several(options.get("inputs", ())),
        options.get("steps"),
        options.get("seed", 0),
    )


def _choice(source: Source, options: Options) -> PassChoice:
    if not live.is_jit_compiled(original_of(source)):
        return _overridden(PassChoice.for_source(source), options)
    if options.get("pipeline") == "fix":
        options = options | {"pipeline": FIXES["jit-compile"]}
    return _overridden(PassChoice("jit-compile"), options)


def _overridden(base: PassChoice, options: Options) -> PassChoice:
    passes = _several(options["passes"]) if "passes" in options else None
    pipeline, also = options.get("pipeline"), _several(options.get("also", ()))
    passes = base.passes if passes is None and pipeline is None else passes
    return base.overridden(
        pipeline, passes, also, options.get("settings", {}), options.get("target")
    )


def _several(names: Sequence[str]) -> Sequence[str]:
    """A lone string is one name, and not its letters."""
    return (names,) if isinstance(names, str) else names
