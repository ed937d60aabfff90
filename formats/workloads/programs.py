"""Chooses a model's fetches and checks a workload against it."""

import dataclasses
import functools
import itertools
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
from ...graph.facts import PLACEHOLDER_OPS
from ...graph.wording import listed, some
from ..model import SAVED_VALUE, Model
from ..saved_model.input_names import with_input_names, with_one_name
from ..saved_model.signatures import of_function_body, of_signature
from .feeds import conform, split_steps
from .found import MOST_FILES
from .initializers import initializer_of
from .readers import read_inputs, with_stated_shapes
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
        return find_tensor(self.graph, str(alias or name), "feed", self.input_names)

    @functools.cached_property
    def labels(self) -> dict[str, str]:
        """By placeholder: the signature's name for it, where the node could not take that name."""
        nodes = self.graph.nodes_with_op(*PLACEHOLDER_OPS)
        kept = {node.name for node in nodes} - self.aliases.keys()
        return {ref.node: name for name, ref in self.aliases.items() if ref.node in kept}

    @functools.cached_property
    def input_names(self) -> list[str]:
        return [self.labels.get(node.name, node.name) for node in needed_placeholders(self.graph)]

    def fed(self, dtypes: Mapping[str, DType]) -> tuple[Graph, dict[str, str]]:
        """The graph cut at the named tensors, and the placeholder that each name stands for."""
        refs = {name: self.find_input(name) for name in dtypes}
        self._require_inputs(refs)
        graph, placeholders = with_placeholders(self.graph, {refs[n]: dtypes[n] for n in refs})
        return graph, {name: placeholders[ref] for name, ref in refs.items()}

    def _require_inputs(self, refs: Mapping[str, TensorRef]) -> None:
        """TensorFlow lets a result be fed, but then computes nothing for it."""
        graph, fed = self.graph, set(refs.values())
        inputs = {node.output() for node in graph.nodes_with_op(*PLACEHOLDER_OPS)}
        results = set(graph.outputs) - inputs - set(self.aliases.values())
        if fed and results and (fed <= results or fed >= set(graph.outputs)):
            raise self.not_inputs([name for name, ref in refs.items() if ref in results])

    def not_inputs(self, names: Sequence[str]) -> JitscopeError:
        wanted = some(self.input_names) if self.input_names else "its inputs"
        return JitscopeError(
            f"The workload gives what the graph computes, {some(names)}, and not what it takes. "
            f"Give one that feeds {wanted}."
        )


def make_program(model: Model, selection: Selection) -> Program:
    """The program's workload is empty if it needs feeds, and none were asked for or came along."""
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
        graph, workload = _from_feeds(target, model, selection.feeds)
    elif selection.inputs or selection.steps is not None or model.inputs:
        graph, workload = _made_up(target, model, selection, notes)
    elif found := _from_own_file(target, model, notes):
        graph, workload = found
    else:
        graph = target.graph
        workload = Workload(() if needed_placeholders(graph) else ({},))
    carriers = (node for node in graph.nodes_with_op("VarHandleOp") if SAVED_VALUE in node.attrs)
    variables = {node.name: node.attr(SAVED_VALUE).array for node in carriers}
    initializer = initializer_of(model)
    used = graph.nodes.keys() | (initializer.graph.nodes if initializer else ())
    variables |= {name: value for name, value in model.variables.items() if name in used}
    return Program(
        graph,
        target.output_names,
        workload,
        variables,
        tuple(notes),
        model.caveat,
        {**target.labels, **model.labels},
        initializer,
    )


def needed_inputs(model: Model, selection: Selection) -> list[Node]:
    """What a workload for this selection must feed, as placeholders under the names to use."""
    target = _choose_outputs(model, selection)
    pairs = zip(needed_placeholders(target.graph), target.input_names, strict=True)
    return [*(node.replace(name=name) for node, name in pairs), *read_inputs(target.graph)]


def require_workload(program: Program) -> None:
    if not program.workload.steps:
        needed = needed_placeholders(program.graph)
        named = [node.replace(name=program.labels.get(node.name, node.name)) for node in needed]
        example = f"--input '{default_spec(named[0])}'" if needed else "--steps 1"
        raise JitscopeError(
            f"Nothing feeds {listed(node.name for node in named)}. Give a workload: on the page, "
            f"press Workload; in a command, add --feeds FILE.npz, or make one up with {example}.",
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
    return _Target(with_stated_shapes(graph).replace(outputs=outputs), names, aliases)


def _from_feeds(
    target: _Target, model: Model, feeds: Mapping[str, NDArray]
) -> tuple[Graph, Workload]:
    steps = split_steps(feeds)
    dtypes = {name: DType.of(value.dtype) for step in steps for name, value in step.items()}
    saved = {f"{key}/{name}" for key, each in model.signatures.items() for name in each.outputs}
    if dtypes and dtypes.keys() <= saved - target.graph.nodes.keys() - target.aliases.keys():
        raise target.not_inputs(list(dtypes))
    graph, placeholders = target.fed(dtypes)
    needed = [node.name for node in needed_placeholders(graph)]
    renamed = [{placeholders[name]: value for name, value in step.items()} for step in steps]
    for number, step in enumerate(renamed):
        if len(step) < len(steps[number]):
            raise JitscopeError(f"Step {number} feeds one tensor under two names. Keep one.")
        if missing := [name for name in needed if name not in step]:
            names = [target.labels.get(name, name) for name in missing]
            raise JitscopeError(
                f"Step {number} does not feed {listed(names)}. "
                f"Add the key '{number}/{names[0]}' to the workload.",
                missing,
            )
    return graph, _checked(target, graph, renamed)


def _from_own_file(
    target: _Target, model: Model, notes: list[str]
) -> tuple[Graph, Workload] | None:
    """The one file that came with the graph and fits it. The notes say what became of the rest."""
    files = model.workload_files
    if len(files) > MOST_FILES:
        notes.append(f"It came with {len(files):,} .npz files. Give one of them as the workload.")
        return None
    fitting, faults = {}, []
    for file in files:
        if file.content is None:
            faults.append(f"'{file.name}' is not used: it has no keys such as '0/x'.")
            continue
        try:
            fitting[file.name] = _from_feeds(target, model, file.feeds())
        except JitscopeError as error:
            faults.append(f"'{file.name}' is not used. {error}")
    if len(fitting) == 1:
        [(name, (graph, workload))] = fitting.items()
        others = [file.name for file in files if file.name != name]
        unfit = f" {some(others)} would not fit it." if others else ""
        notes.append(f"The workload is '{name}', which came with the graph.{unfit}")
        return graph, dataclasses.replace(workload, file=name)
    several = (
        f"{some(list(fitting))} each fit the graph, so none is used. Give one as the workload."
    )
    notes += [several] if fitting else faults
    return None


def _checked(target: _Target, graph: Graph, steps: Sequence[Mapping[str, NDArray]]) -> Workload:
    def conformed(number: int, step: Mapping[str, NDArray]) -> dict[str, NDArray]:
        return {n: conform(v, graph[n], number, target.labels.get(n, "")) for n, v in step.items()}

    return Workload(tuple(itertools.starmap(conformed, enumerate(steps))))


def _made_up(
    target: _Target, model: Model, selection: Selection, notes: list[str]
) -> tuple[Graph, Workload]:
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
            name = target.labels.get(node.name, node.name)
            shown = name + text.removeprefix(node.name)
            notes.append(f"'{name}' was not described, so it is fed as {shown}.{rank}")
    steps = (model.steps or DEFAULT_STEPS) if selection.steps is None else selection.steps
    return graph, _checked(target, graph, make_steps(list(specs.values()), steps, selection.seed))


def _completed(spec: InputSpec, placeholder: Node) -> InputSpec:
    """What a spec leaves out comes from the placeholder."""
    default = parse_spec(default_spec(placeholder))
    dims = default.dims if spec.dims is None else spec.dims
    return dataclasses.replace(
        default, dtype=spec.dtype or default.dtype, dims=dims, values=spec.values
    )


def _has_rank(placeholder: Node) -> bool:
    return placeholder.get("shape", ShapeAttr(None)).shape is not None
