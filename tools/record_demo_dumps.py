"""Dumps the gallery's HLO anew: `python tools/record_demo_dumps.py PYTHON_WITH_TENSORFLOW`."""

import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import jitscope
from jitscope.formats.hlo import read_xla_dump

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS, DEMOS = ROOT / "tools" / "demo_program", ROOT / "demo_graphs"


def record(demo: str, *command: object) -> None:
    """Keeps the largest module, under short file names and with no path of this machine's."""
    target = DEMOS / demo / "dump"
    with tempfile.TemporaryDirectory() as scratch:
        flags = {"XLA_FLAGS": f"--xla_dump_to={scratch} --xla_dump_hlo_pass_re=.*"}
        subprocess.run(list(map(str, command)), env=os.environ | flags, check=True)
        module = read_xla_dump(Path(scratch), list(Path(scratch).iterdir())).find(None)
        shutil.rmtree(target, ignore_errors=True)
        target.mkdir()
        for path in (step.file.path for step in module.steps):
            ending = re.search(r"(\d{4}\.[^.]+\.after_.*|\w+_optimizations\.txt)$", path.name)[0]
            text = re.sub(r'"/[^"]*/', '"', path.read_text())
            (target / f"module_0000.{ending}").write_text(text)


def main() -> None:
    record("fusion", sys.executable, PROGRAMS / "fusion.py")
    with tempfile.TemporaryDirectory() as scratch:
        graph = Path(scratch, "graph.pb")
        jitscope.save(jitscope.load(DEMOS / "dynamic-padder" / "model.graph").graph, graph)
        record("dynamic-padder", sys.argv[1], PROGRAMS / "padder.py", graph)


if __name__ == "__main__":
    main()
