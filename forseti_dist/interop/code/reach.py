"""The part of a file that one of its definitions depends on, so that adding a metric to it fits no model again."""

import ast
from collections.abc import Collection, Iterator

_LOOKING_UP_BY_TEXT = {"globals", "locals", "vars", "eval", "exec", "__name__", "__file__"}
_MAIN_GUARD = "__name__ == '__main__'"


def reached_from(name: str, module: ast.Module, siblings: Collection[str] = ()) -> ast.Module:
    """Only what plainly does nothing but define a name is ever left out."""
    body = [node for node in module.body[ast.get_docstring(module) is not None :] if not _is_main_guard(node)]
    own = {node.name for node in body if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    imports = (node for node in body if isinstance(node, ast.Import | ast.ImportFrom))
    imported = {each for node in imports if _is_of(node, siblings) for each in _only_defines(node, own)}
    defined = [set(_only_defines(node, own | imported)) for node in body]
    wanted, kept = {name}, list[ast.stmt]()
    while len(kept) < len(
        found := [node for node, names in zip(body, defined, strict=True) if not names or names & wanted]
    ):
        kept = found
        wanted.update(*map(_names_in, kept))
    is_known = any(name in names for names in defined) or name in own
    return ast.Module(kept if is_known and wanted.isdisjoint(_LOOKING_UP_BY_TEXT) else body, [])


def _only_defines(node: ast.stmt, own: set[str]) -> Iterator[str]:
    if isinstance(node, ast.FunctionDef | ast.ClassDef):
        # A decorator, or a base class of the user's, may enter it in a registry.
        parents = [*getattr(node, "bases", ()), *getattr(node, "keywords", ())]
        if not node.decorator_list and all(own.isdisjoint(_names_in(each)) for each in parents):
            yield node.name
    elif isinstance(node, ast.Import | ast.ImportFrom) and node.names[0].name != "*":
        yield from ((alias.asname or alias.name).partition(".")[0] for alias in node.names)
    elif isinstance(node, ast.Assign) and all(isinstance(target, ast.Name) for target in node.targets):
        is_constant = not any(isinstance(each, ast.Call | ast.Name) for each in ast.walk(node.value))
        yield from _names_in(node) if is_constant else ()


def _is_of(node: ast.Import | ast.ImportFrom, siblings: Collection[str]) -> bool:
    if isinstance(node, ast.ImportFrom):
        return bool(node.level) or (node.module or "").partition(".")[0] in siblings
    return any(alias.name.partition(".")[0] in siblings for alias in node.names)


def _names_in(node: ast.AST) -> set[str]:
    return {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}


def _is_main_guard(node: ast.stmt) -> bool:
    return isinstance(node, ast.If) and ast.unparse(node.test) == _MAIN_GUARD and not node.orelse
