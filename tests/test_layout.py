"""What import-linter's contracts cannot see."""

import re
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

from clinspan.io import formats


def test_no_modules_import_each_other():
    """The contract compares siblings, and so misses a circle through a package's own `__init__`."""
    graph = grimp.build_graph("clinspan", cache_dir=None)
    TopologicalSorter({module: graph.find_modules_directly_imported_by(module) for module in graph.modules}).prepare()


def test_the_table_of_formats_names_only_modules_of_its_own_layer():
    named = re.findall(r'Format\(\s*"[\w-]+",\s*"(\w+)\.', Path(formats.__file__).read_text())
    assert set(named) == {"io"}
