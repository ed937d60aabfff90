"""The rules of the source's layout that the import contracts do not cover."""

import ast
from collections import Counter, defaultdict

import grimp
import networkx as nx

from support.corpus import ROOT

NOT_SOURCE = ("tests", "benchmarks", "tools", "build")
SOURCE = [
    path
    for top in ROOT.iterdir()
    if top.name not in NOT_SOURCE and not top.name.startswith(".")
    for path in top.rglob("*.py")
]


def test_no_modules_import_each_other(tmp_path, monkeypatch):
    (tmp_path / "jitscope").symlink_to(ROOT)
    monkeypatch.syspath_prepend(tmp_path)
    imports = grimp.build_graph("jitscope", cache_dir=None, exclude_type_checking_imports=True)
    edges = {name: imports.find_modules_directly_imported_by(name) for name in imports.modules}
    assert len(edges) >= len(SOURCE)
    assert [c for c in nx.strongly_connected_components(nx.DiGraph(edges)) if len(c) > 1] == []


def test_each_public_class_name_has_one_meaning():
    homes = defaultdict(list)
    for path in SOURCE:
        for item in ast.parse(path.read_text(encoding="utf-8")).body:
            if isinstance(item, ast.ClassDef) and not item.name.startswith("_"):
                homes[item.name].append(path)
    assert {name: paths for name, paths in homes.items() if len(paths) > 1} == {}


def test_no_folder_is_a_long_flat_list():
    assert max(Counter(path.parent for path in SOURCE).values()) <= 20
