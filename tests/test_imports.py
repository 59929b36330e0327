from graphlib import TopologicalSorter

import grimp


def test_no_modules_import_each_other_in_a_circle():
    """import-linter compares siblings, so it misses a circle through a package's `__init__`."""
    graph = grimp.build_graph("fewshot_studio", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    TopologicalSorter(imports).prepare()  # Raises CycleError, which names the circle.
