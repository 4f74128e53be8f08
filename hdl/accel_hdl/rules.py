"""Size rules: small expressions, such as ``"height * (width + 2)"``, kept as text.

One rule serves the host (evaluated on integers), the shell (on Amaranth values) and program images.
"""

import ast
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

MAX_RULE_LENGTH = 200

_OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
}


@lru_cache(maxsize=4096)
def _compile(rule: str) -> tuple[Callable[[Mapping[str, Any]], Any], frozenset[str]]:
    def visit(node: ast.expr) -> Callable[[Mapping[str, Any]], Any]:
        match node:
            case ast.Constant(value=int(number)):
                return lambda _: number
            case ast.Name(id=name):
                names.add(name)
                return operator.itemgetter(name)
            case ast.BinOp(op=op) if type(op) in _OPERATORS:
                apply, left, right = _OPERATORS[type(op)], visit(node.left), visit(node.right)
                return lambda values: apply(left(values), right(values))
        raise SyntaxError

    if len(rule) > MAX_RULE_LENGTH:
        raise ValueError(f"a size rule has {len(rule)} characters; the limit is {MAX_RULE_LENGTH}")
    names: set[str] = set()
    try:
        return visit(ast.parse(rule.strip(), mode="eval").body), frozenset(names)
    except SyntaxError:
        raise ValueError(
            f"size rule {rule!r} may hold only names, integers, parentheses and + - * //"
        ) from None


def evaluate(rule: str, values: Mapping[str, Any]) -> Any:
    try:
        return _compile(rule)[0](values)
    except ZeroDivisionError:
        raise ValueError(f"size rule {rule!r} divides by zero") from None


def names_in(rule: str) -> frozenset[str]:
    return _compile(rule)[1]
