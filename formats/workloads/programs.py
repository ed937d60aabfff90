"""Chooses a model's fetches and checks a workload against it."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...graph import (
    DType,
    Graph,
    JitscopeError,
    NDArray,
    Node,
    Program,
    ShapeAttr,
    TensorRef,
    Workload,
)
from ...graph.wording import listed
from ..model import SAVED_VALUE, Model
from ..saved_model.input_names import with_input_names, with_one_name
from ..saved_model.signatures import of_function_body, of_signature
from .feeds import conform, split_steps
from .initializers import initializer_of
from .specs import InputSpec, default_spec, make_steps, parse_spec
from .tensors_by_name import default_outputs, find_tensor, needed_placeholders, with_placeholders

DEFAULT_STEPS = 10
_DEFAULT_SIGNATURE = "serving_default"


@dataclass(frozen=True)
class Selection:
    """What to compute, and on what."""

    fetches: Sequence[str] = ()
    signature: str | None = None
    feeds: Mapping[str, NDArray] | None = None
    """Keyed `<step>/<input>`, as `read_feeds` gives them."""
    inputs: Sequence[str] = ()
    """Specs of a made-up workload, such as `tokens=int32[4,8..64]:0..31`."""
    steps: int | None = None
    seed: int = 0


@dataclass(frozen=True)
class _Target:
    """A graph with its outputs chosen, and the names by which its inputs may be fed."""

    graph: Graph
    output_names: tuple[str, ...]
    aliases: Mapping[str, TensorRef]

    def find_input(self, name: str) -> TensorRef:
        alias = self.aliases.get(name) or self.aliases.get(name.removesuffix(":0"))
        return find_tensor(self.graph, str(alias or name), "feed")

    def fed(self, dtypes: Mapping[str, DType]) -> tuple[Graph, dict[str, str]]:
        """The graph cut at the named tensors, and the placeholder that each name stands for."""
        refs = {name: self.find_input(name) for name in dtypes}
        graph, placeholders = with_placeholders(self.graph, {refs[n]: dtypes[n] for n in refs})
        return graph, {name: placeholders[ref] for name, ref in refs.items()}


def make_program(model: Model, selection: Selection) -> Program:
    """The program's workload is empty if it needs feeds and none were asked for."""
    if model.is_hlo:
        raise JitscopeError(
            f"{model.name} is XLA's HLO, which jitscope shows but does not run. Open its page, or "
            "use analyze, passes or diff; explain takes a dump's folder."
        )
    target = _choose_outputs(model, selection)
    notes = list(model.notes)
    if selection.feeds is not None:
        if selection.inputs or selection.steps is not None:
            raise JitscopeError("Give either a workload file, or inputs and steps, but not both.")
        graph, steps = _from_feeds(target, selection.feeds)
    elif selection.inputs or selection.steps is not None or model.inputs:
        graph, steps = _made_up(target, model, selection, notes)
    else:
        graph = target.graph
        steps = [] if needed_placeholders(graph) else [{}]
    checked = tuple(
        {name: conform(value, graph[name], number) for name, value in step.items()}
        for number, step in enumerate(steps)
    )
    carriers = (node for node in graph.nodes_with_op("VarHandleOp") if SAVED_VALUE in node.attrs)
    variables = {node.name: node.attr(SAVED_VALUE).array for node in carriers}
    initializer = initializer_of(model)
    used = graph.nodes.keys() | (initializer.graph.nodes if initializer else ())
    variables |= {name: value for name, value in model.variables.items() if name in used}
    workload = Workload(checked)
    return Program(
        graph,
        target.output_names,
        workload,
        variables,
        tuple(notes),
        model.caveat,
        model.labels,
        initializer,
    )


def needed_inputs(model: Model, selection: Selection) -> list[Node]:
    """The placeholders that a workload for this selection must feed."""
    return needed_placeholders(_choose_outputs(model, selection).graph)


def require_workload(program: Program) -> None:
    if not program.workload.steps:
        needed = needed_placeholders(program.graph)
        example = f"--input '{default_spec(needed[0])}'" if needed else "--steps 1"
        raise JitscopeError(
            f"Nothing feeds {listed(node.name for node in needed)}. Give a workload: "
            f"a file (--feeds FILE.npz), or one made up, such as {example}.",
            [node.name for node in needed],
        )


def opening_graph(model: Model, selection: Selection) -> Graph:
    """What to show first: a signature's computation, or else the graph as it was loaded."""
    try:
        return _choose_outputs(model, selection).graph if model.signatures else model.graph
    except JitscopeError:  # `make_program` reports it.
        return model.graph


def choose_signature(model: Model, name: str | None) -> str | None:
    """The named signature, or else the usual one. None for a model that has none."""
    if name is not None and name not in model.signatures:
        offer = f"Choose from {listed(model.signatures)}." if model.signatures else "It has none."
        raise JitscopeError(f"{model.name} has no signature '{name}'. {offer}")
    if name is None and _DEFAULT_SIGNATURE in model.signatures:
        return _DEFAULT_SIGNATURE
    return name or min(model.signatures, default=None)


def _choose_outputs(model: Model, selection: Selection) -> _Target:
    name = choose_signature(model, selection.signature)
    fetches = tuple(fetch.strip() for fetch in selection.fetches)
    if name:
        signature = model.signatures[name]
        graph, aliases = of_signature(model.graph, signature), signature.inputs
        fetched = {TensorRef.parse(fetch).node for fetch in fetches}
        known = graph.nodes.keys() | {ref.node for ref in aliases.values()}
        if fetched - known and fetched <= model.graph.nodes.keys():
            graph = with_input_names(model.graph, aliases)
    else:
        graph, aliases = with_one_name(of_function_body(model.graph)), {}
    if fetches:
        outputs, names = tuple(find_tensor(graph, fetch, "fetch") for fetch in fetches), fetches
    elif name:
        outputs = graph.outputs
        names = tuple(f"{name}/{output}" for output in model.signatures[name].outputs)
    else:
        outputs = graph.outputs or default_outputs(graph)
        names = tuple(map(str, outputs))
    return _Target(graph.replace(outputs=outputs), names, aliases)


def _from_feeds(
    target: _Target, feeds: Mapping[str, NDArray]
) -> tuple[Graph, list[dict[str, NDArray]]]:
    steps = split_steps(feeds)
    dtypes = {name: DType.of(value.dtype) for step in steps for name, value in step.items()}
    graph, placeholders = target.fed(dtypes)
    needed = [node.name for node in needed_placeholders(graph)]
    renamed = [{placeholders[name]: value for name, value in step.items()} for step in steps]
    for number, step in enumerate(renamed):
        if len(step) < len(steps[number]):
            raise JitscopeError(f"Step {number} feeds one tensor under two names. Keep one.")
        if missing := [name for name in needed if name not in step]:
            raise JitscopeError(
                f"Step {number} does not feed {listed(missing)}. "
                f"Add the key '{number}/{missing[0]}' to the workload.",
                missing,
            )
    return graph, renamed


def _made_up(
    target: _Target, model: Model, selection: Selection, notes: list[str]
) -> tuple[Graph, list[dict[str, NDArray]]]:
    asked = [parse_spec(text) for text in selection.inputs]
    if len({target.find_input(spec.name) for spec in asked}) < len(asked):
        raise JitscopeError("One tensor is described by two inputs. Keep one.")
    given = [*map(parse_spec, model.inputs), *asked]
    graph, placeholders = target.fed({spec.name: spec.dtype or DType.FLOAT for spec in given})
    specs = {placeholders[s.name]: _completed(s, graph[placeholders[s.name]]) for s in given}
    peers = list(specs.values())
    for node in needed_placeholders(graph):
        if node.name not in specs:
            text = default_spec(node, peers)
            specs[node.name] = parse_spec(text)
            rank = "" if _has_rank(node) else " Its rank is not declared, so a scalar was tried."
            notes.append(f"'{node.name}' was not described, so it is fed as {text}.{rank}")
    steps = (model.steps or DEFAULT_STEPS) if selection.steps is None else selection.steps
    return graph, make_steps(list(specs.values()), steps, selection.seed)


def _completed(spec: InputSpec, placeholder: Node) -> InputSpec:
    """What a spec leaves out comes from the placeholder."""
    default = parse_spec(default_spec(placeholder))
    dims = default.dims if spec.dims is None else spec.dims
    return dataclasses.replace(
        default, dtype=spec.dtype or default.dtype, dims=dims, values=spec.values
    )


def _has_rank(placeholder: Node) -> bool:
    return placeholder.get("shape", ShapeAttr(None)).shape is not None
