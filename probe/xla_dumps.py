"""Has XLA dump its passes into the recording, and finds the module of each compilation."""

from __future__ import annotations

import os
import re

from .journal import journal

VARIABLE = "JITSCOPE_XLA"
"""The environment variable that asks for the dumps."""
SUFFIX = ".xla"
"""After a process's name: the folder of its dumps. Each process numbers its modules from 0."""
_FIRST_FILE = re.compile(r"(module_\d+)\.(?:.*\.)?before_optimizations\.txt")
_NO_DUMP = (
    "XLA dumped no passes for some compilations: they came from a cache on disk, or the program "
    "set XLA_FLAGS anew after importing its framework."
)

_folder = ""
_names: dict[str, str] = {}
"""By module: its name, until a compilation has claimed it."""
_claimed: set[str] = set()


def ask() -> None:
    """XLA reads its flags once, so this must come before a framework loads. The last flag wins."""
    global _folder
    if os.environ.get(VARIABLE) and not _folder:
        _folder = os.path.join(journal.folders[0], journal.process + SUFFIX)
        quoted = _folder.replace("\\", "\\\\").replace('"', '\\"')  # XLA reads escapes, as C does.
        flags = f'--xla_dump_to="{quoted}" --xla_dump_hlo_pass_re=.*'
        os.environ["XLA_FLAGS"] = f"{os.environ.get('XLA_FLAGS', '')} {flags}".strip()


def claim(function: str) -> str:
    """The oldest module of this function that no compilation has yet, as `FOLDER/MODULE`."""
    if not _folder:
        return ""
    with journal.guarding("XLA's dump"):
        for file in sorted(os.listdir(_folder)) if os.path.isdir(_folder) else ():
            found = _FIRST_FILE.fullmatch(file)
            if found and found[1] not in _claimed and found[1] not in _names:
                with open(os.path.join(_folder, file), errors="replace") as text:
                    _names[found[1]] = _letters(text.read(4096).partition(",")[0])
        module = next((key for key, name in _names.items() if _letters(function) in name), "")
        if module:
            del _names[module]
            _claimed.add(module)
            return f"{os.path.basename(_folder)}/{module}"
    journal.unseen(_NO_DUMP)
    return ""


def _letters(name: str) -> str:
    """XLA replaces the other characters of a name, and puts some around it."""
    return " " + " ".join(re.findall(r"[A-Za-z0-9]+", name)) + " "
