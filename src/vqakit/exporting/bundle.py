"""Copying the code that an export answers with, so that it runs where vqakit is not installed.

Reading pictures, tokenizing and searching are the product's own functions, so the export answers
as the product does. Only the definitions that `load` reaches are copied, which leaves behind
PyTorch, the downloads and the caches. Annotations are never evaluated, so they are not followed.
"""

import ast
import re
import shutil
from collections.abc import Iterator
from pathlib import Path

PACKAGE = "vqa_runtime"

_SOURCE = Path(__file__).parent.parent
_OUR_NAME = re.compile(r'(?<=from )vqakit(?=\.)|(?<=")vqakit(?=\.)')
#: The files that a module reads from the package.
_DATA = {"vqakit.metrics.vqa_scorer": "metrics/tables/vqa_normalisation.*"}


def write_bundle(family: str, folder: Path) -> set[str]:
    """Write the package that loads this family. Gives the names of all that it may import."""
    modules: dict[str, _Module] = {}
    entry = f"vqakit.exporting.runtime.{family}"
    front = [("vqakit.errors", "VqaError"), (entry, "load")]
    wanted = front.copy()
    while wanted:
        name, definition = wanted.pop()
        if name not in modules:
            modules[name] = _Module(name)
        wanted += modules[name].keep(definition)

    root = folder / PACKAGE
    for name, module in modules.items():
        _place(module.path, root).write_text(_OUR_NAME.sub(PACKAGE, module.text()), "utf-8")
        for path in _SOURCE.glob(_DATA[name]) if name in _DATA else ():
            shutil.copyfile(path, _place(path, root))
    imports = "".join(f"from {name} import {definition}\n" for name, definition in front)
    header = '"""The parts of vqakit that answer with the files beside this package."""\n\n'
    (root / "__init__.py").write_text(header + _OUR_NAME.sub(PACKAGE, imports), "utf-8")
    return {library for module in modules.values() for library in module.libraries()}


def _place(source: Path, root: Path) -> Path:
    """Where a file's copy goes. The packages above it are made, empty."""
    relative = source.relative_to(_SOURCE)
    (root / relative.parent).mkdir(parents=True, exist_ok=True)
    for package in relative.parents:
        (root / package / "__init__.py").touch()
    return root / relative


class _Module:
    def __init__(self, name: str) -> None:
        place = _SOURCE.joinpath(*name.split(".")[1:])
        self.path = place / "__init__.py" if place.is_dir() else place.with_suffix(".py")
        source = self.path.read_text("utf-8")
        self._lines, self._body = source.splitlines(keepends=True), ast.parse(source).body
        self._statements = {name: each for each in self._body for name in _defined(each)}
        self._kept: set[str] = set()

    def keep(self, name: str) -> Iterator[tuple[str, str]]:
        """Keep a definition and what it uses here. Yields what it needs of our other modules."""
        if name in self._kept or name not in self._statements:
            return
        self._kept.add(name)
        statement = self._statements[name]
        for node in _evaluated(statement):
            if isinstance(node, ast.Name):
                yield from self.keep(node.id)
            elif isinstance(node, ast.ImportFrom) and str(node.module).startswith("vqakit."):
                for alias in node.names:
                    if node is not statement or _bound(alias) == name:
                        yield str(node.module), alias.name

    def text(self) -> str:
        """The docstring and the kept statements, each with the comments and space above it."""
        parts, start = [], 0
        for statement in self._body:
            lines, start = self._lines[start : statement.end_lineno], statement.end_lineno or 0
            names = _defined(statement)
            if isinstance(statement, ast.ImportFrom) and not self._kept.issuperset(names):
                used = [each for each in statement.names if _bound(each) in self._kept]
                lines = [ast.unparse(ast.ImportFrom(statement.module, used, 0)) + "\n"]
            if statement is self._body[0] or self._kept.intersection(names):
                parts += lines
        return "".join(parts)

    def libraries(self) -> Iterator[str]:
        for name in self._kept:
            for node in ast.walk(self._statements[name]):
                if isinstance(node, ast.Import):
                    yield from (alias.name.partition(".")[0] for alias in node.names)
                elif isinstance(node, ast.ImportFrom):
                    yield str(node.module).partition(".")[0]


def _bound(alias: ast.alias) -> str:
    return alias.asname or alias.name.partition(".")[0]


def _defined(statement: ast.stmt) -> list[str]:
    match statement:
        case ast.Import() | ast.ImportFrom():
            return list(map(_bound, statement.names))
        case ast.FunctionDef() | ast.ClassDef():
            return [statement.name]
        case ast.Assign() | ast.AnnAssign() | ast.TypeAlias():
            names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
            return [name.id for name in names if isinstance(name.ctx, ast.Store)]
    return []


def _evaluated(node: ast.AST) -> Iterator[ast.AST]:
    """`ast.walk`, without annotations and the values of type aliases."""
    yield node
    if not isinstance(node, ast.TypeAlias):
        annotations = [getattr(node, field, None) for field in ("annotation", "returns")]
        for child in ast.iter_child_nodes(node):
            if child not in annotations:
                yield from _evaluated(child)
