"""What a file or folder holds, whatever its format."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from ..graph import Graph, NDArray, TensorRef
from ..graph.hlo import flatten
from .demos.catalog import Demo
from .demos.lessons import LessonStep
from .hlo import DumpedModule, XlaDump
from .saved_model.packages import Package
from .source_code import CodeLines
from .workloads.found import WorkloadFile

DEMO_PREFIX = "demo:"
SAVED_VALUE = "_jitscope_value"
"""On a variable's node: its value, so that a plain GraphDef can carry one."""


@dataclass(frozen=True)
class Signature:
    """One way to call a SavedModel: its own names for the tensors that go in and come out."""

    inputs: Mapping[str, TensorRef]
    outputs: Mapping[str, TensorRef]


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    """For people: the file's name, or `demo:NAME`."""
    format: str
    graph: Graph
    """The graph as loaded, with nothing pruned."""
    signatures: Mapping[str, Signature] = field(default_factory=dict)
    variables: Mapping[str, NDArray] = field(default_factory=dict)
    """Saved values, by the name of the variable's node."""
    recorded: tuple[tuple[str, Graph], ...] = ()
    """Each pass's name and the graph after it, in a dump of TensorFlow's own passes."""
    inputs: tuple[str, ...] = ()
    """The specs of a workload that came with the graph, as a demo's does."""
    steps: int | None = None
    demo: Demo | None = None
    """What its `demo.toml` says, if it came with one."""
    lesson: tuple[LessonStep, ...] = ()
    notes: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    """The tags of the SavedModel's graph that was read."""
    package: Package | None = field(default=None, repr=False)
    """The files of a SavedModel; None for any other format."""
    caveat: str = ""
    """Why this graph cannot speak for the program that it came from, if it cannot."""
    code: CodeLines = field(default_factory=dict, repr=False)
    """The source lines that came with it."""
    labels: Mapping[str, str] = field(default_factory=dict)
    """By placeholder: the argument of a live function that it is, as the user would write it."""
    init_op: str = ""
    """The node that TensorFlow runs when it has loaded a SavedModel."""
    asset_names: Mapping[str, str] = field(default_factory=dict)
    """By the tensor that takes its path: the name of each file that came with a SavedModel."""
    dump: XlaDump | None = field(default=None, repr=False)
    """The folder of XLA's that it is a module of."""
    module: DumpedModule | None = field(default=None, repr=False)
    """If it is HLO: the files of its stages, the first of which is `graph`."""
    companions: Mapping[str, "Model"] = field(default_factory=dict, repr=False)
    """The graphs of its lesson, by the name that a step gives them; `""` is the demo's own."""
    workload_files: tuple[WorkloadFile, ...] = field(default=(), repr=False)
    """The `.npz` files in the folder or the zip that was opened."""

    @staticmethod
    def of_hlo(name: str, module: DumpedModule, dump: XlaDump | None = None) -> "Model":
        graph = flatten(module.steps[0].file.parse())
        notes = (*filter(None, [graph.module.fault]), *(module.notes if dump else ()))
        return Model(
            name, "XLA dump" if dump else "HLO", graph, notes=notes, dump=dump, module=module
        )

    @staticmethod
    def of_dump(dump: XlaDump, wanted: str | None = None) -> "Model":
        """One module of a dump: by default, the largest."""
        return Model.of_hlo(dump.name, dump.find(wanted), dump)

    @property
    def is_hlo(self) -> bool:
        """Whether it is XLA's, and so is shown but never run."""
        return self.module is not None

    def in_memory(self) -> "Model":
        """The model, able to outlive the files that it was read from."""
        if self.dump and self.module:
            dump = self.dump.in_memory()
            return replace(self, dump=dump, module=dump.find(self.module.id))
        if self.module:
            return replace(self, module=self.module.in_memory())
        files = tuple(file.in_memory() for file in self.workload_files)
        package = self.package and self.package.in_memory()
        return replace(self, package=package, workload_files=files) if package or files else self

    @property
    def stem(self) -> str:
        """How the names of files that are made from it begin."""
        return PurePath(self.name.removeprefix(DEMO_PREFIX)).stem
