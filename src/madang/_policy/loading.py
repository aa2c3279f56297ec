"""Finding the files that hold policies, and running no others."""

from __future__ import annotations

import ast
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

from madang._base.diagnostics import failure
from madang._base.records import replace
from madang._policy.authoring import Policy
from madang._policy.sibling_imports import new_package

_IMPORT = re.compile(rb"^\W*(from|import)\s+madang\b", re.MULTILINE)
_TESTS = re.compile(r"test_.*|.*_test|conftest")


def named_files(path: Path) -> list[Path]:
    """The policy files at a path that the user gave. Finding none is an error, or a typo would skip the checks."""
    if not path.exists():
        raise failure("Policies not found", f"There is no {path}.")
    files = files_in(path) if path.is_dir() else [path]
    if not files:
        raise failure("Policies not found", f"No Python file in {path} imports madang.policy.")
    return files


def files_in(folder: Path) -> list[Path]:
    """The files under a folder that import madang.policy.

    Many projects have a folder named policies for other things, whose scripts must not run.
    """
    found = []
    for path in sorted(folder.iterdir()):
        if path.name.startswith(".") or path.name == "site-packages" or _TESTS.fullmatch(path.stem):
            continue
        if path.is_dir():
            found += [] if folder.resolve().is_relative_to(path.resolve()) else files_in(path)
        elif path.suffix == ".py" and imports_policy(path.read_bytes()):
            found.append(path)
    return found


def imports_policy(text: bytes) -> bool:
    text = text.replace(b"\0", b"")  # A policy that was saved as UTF-16 must fail to load, not be passed over.
    if b"madang" not in text:
        return False
    try:
        tree = ast.parse(text)
    except (SyntaxError, ValueError):
        return _IMPORT.search(text) is not None
    nodes = list(ast.walk(tree))
    imported = [alias for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    spellings = {alias.asname or "madang" for alias in imported if alias.name.partition(".")[0] == "madang"}
    return any(_names_policy(node, spellings) for node in nodes)


def _names_policy(node: ast.AST, spellings: set[str]) -> bool:
    match node:
        case ast.Import():
            return any(alias.name == "madang.policy" for alias in node.names)
        case ast.ImportFrom(module="madang"):
            return any(alias.name == "policy" for alias in node.names)
        case ast.ImportFrom(module="madang.policy"):
            return True
        case ast.Attribute(value=ast.Name(id=name), attr="policy"):
            return name in spellings
    return False


@contextmanager
def policies_in(file: Path) -> Iterator[list[Policy]]:
    """Run a file and give its policies.

    Raises whatever the file does. Its folder is a package, for `from . import helper`.
    """
    package = new_package(str(file.parent))
    module = ModuleType(f"{package.__name__}.{file.stem}")
    module.__file__, module.__package__ = str(file), package.__name__
    sys.modules.update({package.__name__: package, module.__name__: module})
    try:
        # Not imported, which would write __pycache__ into the user's folder.
        exec(compile(file.read_bytes(), file, "exec", dont_inherit=True), vars(module))
        yield [replace(item, name=name) for name, item in vars(module).items() if isinstance(item, Policy)]
    finally:
        for name in list(sys.modules):
            if name.startswith(package.__name__):
                del sys.modules[name]
