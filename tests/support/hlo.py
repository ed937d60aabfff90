"""XLA's dumps, with the answers of XLA's own parser, and modules written for one test."""

import json
import os
from pathlib import Path

from jitscope.formats import load
from jitscope.graph.hlo import flatten
from jitscope.graph.hlo.parser import parse_hlo
from jitscope.passes.hlo import dumped_stages
from support.corpus import DATA

DUMPS = DATA / "hlo"
ANSWERS = json.loads((DUMPS / "answers.json").read_text())
PUBLIC_HLO = Path(os.environ.get("JITSCOPE_PUBLIC_HLO", DUMPS / "public"))
"""Modules that others have published. They are not part of the repository."""


def entry(lines, before=""):
    return f"HloModule m\n{before}\nENTRY main {{\n{lines}\n}}\n"


def graph_of(lines, before=""):
    return flatten(parse_hlo(entry(lines, before)))


def stages_of(source):
    return list(dumped_stages(load(source)))


def stage_named(stages, name):
    return next(stage for stage in stages if stage.name == name and stage.changed)


def write_dump(folder, **texts):
    """One module: the first text is its input, and each other one follows the pass of its name."""
    folder.mkdir(exist_ok=True)
    (_, first), *passes = texts.items()
    (folder / "module_0000.f.before_optimizations.txt").write_text(first)
    for number, (name, text) in enumerate(passes):
        (folder / f"module_0000.f.{number:04}.all.after_{name}.before_next.txt").write_text(text)
    (folder / "module_0000.f.cpu_after_optimizations.txt").write_text([*texts.values()][-1])
    return folder
