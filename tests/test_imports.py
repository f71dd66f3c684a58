"""The shape of the package, read from its imports, also those inside functions."""

import ast
import re
from pathlib import Path

import networkx as nx

import kgtopic

PACKAGE = Path(kgtopic.__file__).parent
# Each may import only those before it.
STAGES = "text sources posts snapshot enrichment linking features labelling roots"
STAGES += " learners models studies demo cli"
TREES = {
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    ): ast.parse(path.read_text())
    for path in PACKAGE.rglob("*.py")
}


def imports():
    # The top module only names the public objects, and imports them when asked.
    return nx.DiGraph(
        (module, inner if (inner := f"{node.module}.{name.name}") in TREES else node.module)
        for module, tree in TREES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.ImportFrom) and node.module in TREES and module != "kgtopic"
        for name in node.names
    )


def test_no_modules_import_each_other():
    assert list(nx.simple_cycles(imports())) == []


def test_imports_run_one_way():
    graph, ranks = imports(), {f"kgtopic.{name}": at for at, name in enumerate(STAGES.split())}
    assert {f"kgtopic.{path.parent.name}" for path in PACKAGE.glob("*/__init__.py")} == set(ranks)
    rank = {module: ranks.get(".".join(module.split(".")[:2])) for module in graph}
    staged = [module for module in graph if rank[module] is not None]
    assert not [
        (a, b) for a in staged for b in nx.descendants(graph, a) if (rank[b] or 0) > rank[a]
    ]


def test_no_learner_reads_posts_itself():
    readers = [a for a, b in imports().edges if b == "kgtopic.posts.reader"]
    assert readers
    assert not [module for module in readers if ".learners" in module]


def test_no_module_touches_a_private_attribute_that_it_does_not_own():
    def private(tree, own):
        return {
            node.attr
            for node in ast.walk(tree)
            if isinstance(node, ast.Attribute) and re.match("_[a-z]", node.attr)
            if (getattr(node.value, "id", None) in ("self", "cls")) == own
        }

    def defined(tree):
        return {node.name for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)}

    strangers = {
        module: private(tree, own=False) - private(tree, own=True) - defined(tree)
        for module, tree in TREES.items()
    }
    assert {module: names for module, names in strangers.items() if names} == {}
