"""A form of a rule that is the same however its tests are ordered or turned round."""

from collections import Counter

from ruleforge.language import tree

MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "=": "=", "!=": "!="}


def tests_of(condition: tree.Expr) -> frozenset[tuple[tree.Expr, int]]:
    """Return the parts that must all be true, each with how often it stands there."""
    tests, waiting = Counter[tree.Expr](), [tree.rewrite(condition, _turned)]
    while waiting:
        if isinstance(part := waiting.pop(), tree.And):
            waiting += part.operands
        elif part != tree.Literal(True):
            tests[part] += 1
    return frozenset(tests.items())


def essence(node: tree.Branch | tree.Block) -> str:
    """Return a text that two rules, or the heads of two blocks, share if they say the same.

    It leaves out the name, and the order of tests, extras and attributes.
    """
    parts = [f"{a.name} {a.value!r}" for a in node.attributes]
    if isinstance(node, tree.Block):
        values = node.values if isinstance(node, tree.Decision) else ()
        return repr([*sorted(parts), node.by.text, *map(_spelled, values)])
    parts += (f"with {extra.name} {_spelled(extra.expr)}" for extra in node.extras)
    if isinstance(node, tree.Rule):
        parts += (f"if {_spelled(test)} {count}" for test, count in tests_of(node.condition))
    return repr([*sorted(parts), _spelled(node.result)])


def _spelled(expr: tree.Expr) -> str:
    return repr([*map(tree.details, tree.walk(expr))])


def _turned(node: tree.Expr) -> tree.Expr:
    """Put a literal on the right of its comparison, and a range from low to high."""
    if isinstance(node, tree.Compare):
        left, right, *more = node.operands
        is_backward = isinstance(left, tree.Literal) and not isinstance(right, tree.Literal)
        if node.operators[0][0] == ">" if more else is_backward:
            operators = tuple(MIRRORED[operator] for operator in reversed(node.operators))
            return tree.Compare(node.operands[::-1], operators)
    return node
