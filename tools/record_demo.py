"""Records the gallery's program anew: `python tools/record_demo.py PYTHON_WITH_TENSORFLOW`."""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

from jitscope.commands.launching import watch_command
from jitscope.formats.recording.records import HEADER_FILE

ROOT = Path(__file__).resolve().parents[1]
DEMO = ROOT / "demo_graphs" / "watched-training"
BY_ITS_BARE_NAME = "import runpy; runpy.run_path('train.py', run_name='__main__')"
"""Python would make a script's path absolute, and the recording would name this machine's."""


def main() -> None:
    python = Path(sys.argv[1]).absolute()
    os.chdir(ROOT / "tools" / "demo_program")
    with tempfile.TemporaryDirectory() as scratch:
        if watch_command([str(python), "-c", BY_ITS_BARE_NAME], Path(scratch)):
            sys.exit("The program failed.")
        for path in (path for path in DEMO.iterdir() if path.suffix != ".toml"):
            path.unlink()
        shutil.copytree(scratch, DEMO, dirs_exist_ok=True)
    DEMO.chmod(0o755)
    header = json.loads((DEMO / HEADER_FILE).read_text()) | {"command": ["python", "train.py"]}
    (DEMO / HEADER_FILE).write_text(json.dumps(header) + "\n")


if __name__ == "__main__":
    main()
