import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import fewshot_studio


def test_no_modules_import_each_other_in_a_circle():
    """import-linter compares siblings, so it misses a circle through a package's `__init__`."""
    graph = grimp.build_graph("fewshot_studio", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    TopologicalSorter(imports).prepare()  # Raises CycleError, which names the circle.


def test_the_window_never_reaches_through_a_project_to_its_store():
    """That needs no import, so import-linter cannot see it."""
    used = {
        node.attr
        for path in Path(fewshot_studio.__file__).with_name("gui").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8")))
        if isinstance(node, ast.Attribute)
    }
    assert "by_id" in used and not used & {"store", "_store"}


def test_no_private_name_of_torch_is_used():
    """Such a name may go in any release. A private keyword is refused in every call."""
    used = []
    for path in Path(fewshot_studio.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom):
                used += [f"{node.module}.{alias.name}" for alias in node.names]
            elif isinstance(node, ast.Attribute | ast.alias | ast.keyword):
                used.append(ast.unparse(node))
    assert "torch.cdist" in used
    assert [name for name in used if re.match(r"torch[\w.]*\._[^_]|_\w+=", name)] == []
