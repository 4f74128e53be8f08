"""Size rules: small expressions, such as ``"height * (width + 2)"``, kept as text.

One rule serves the host (evaluated on integers), the shell (on Amaranth values) and program images.
Comparisons make conditions of them. Only the host knows ``min``, ``max`` and ``inf``.
"""

import ast
import math
import operator
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

MAX_RULE_LENGTH = 200

_OPERATORS: dict[type[ast.AST], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.GtE: operator.ge,
    ast.Gt: operator.gt,
    ast.And: operator.and_,
    ast.Or: operator.or_,
}
_FUNCTIONS = {"min": min, "max": max}

_Rule = Callable[[Mapping[str, Any]], Any]


def _fold(apply: Callable[[Any, Any], Any], terms: list[_Rule]) -> _Rule:
    if len(terms) == 1:
        return terms[0]
    left, right = _fold(apply, terms[:-1]), terms[-1]
    return lambda values: apply(left(values), right(values))


@lru_cache(maxsize=4096)
def _compile(rule: str) -> tuple[_Rule, frozenset[str]]:
    def visit(node: ast.expr) -> _Rule:
        match node:
            case ast.Constant(value=int(number)):
                return lambda _: number
            case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number))):
                return lambda _: -number
            case ast.Name(id="inf"):
                return lambda _: math.inf
            case ast.Name(id=name):
                names.add(name)
                return operator.itemgetter(name)
            case ast.BinOp(op=op) if type(op) in _OPERATORS:
                return _fold(_OPERATORS[type(op)], [visit(node.left), visit(node.right)])
            case ast.BoolOp(op=op):
                return _fold(_OPERATORS[type(op)], [visit(each) for each in node.values])
            case ast.Compare(ops=ops) if all(type(op) in _OPERATORS for op in ops):
                terms = [visit(each) for each in (node.left, *node.comparators)]
                links = [_fold(_OPERATORS[type(op)], terms[i : i + 2]) for i, op in enumerate(ops)]
                return _fold(operator.and_, links)
            case ast.Call(func=ast.Name(id="min" | "max" as name), args=[_, _, *_], keywords=[]):
                return _fold(_FUNCTIONS[name], [visit(each) for each in node.args])
        raise SyntaxError

    if len(rule) > MAX_RULE_LENGTH:
        raise ValueError(f"a size rule has {len(rule)} characters; the limit is {MAX_RULE_LENGTH}")
    names: set[str] = set()
    try:
        return visit(ast.parse(rule.strip(), mode="eval").body), frozenset(names)
    except SyntaxError:
        raise ValueError(
            f"size rule {rule!r} may hold only names, integers, parentheses and + - * // %, "
            "comparisons, and, or, min and max"
        ) from None


def evaluate(rule: str, values: Mapping[str, Any]) -> Any:
    try:
        return _compile(rule)[0](values)
    except ZeroDivisionError:
        raise ValueError(f"size rule {rule!r} divides by zero") from None


def names_in(rule: str) -> frozenset[str]:
    return _compile(rule)[1]
