"""Finds the rows of a table that may match together, by trying values on their cells."""

from collections.abc import Sequence
from itertools import combinations

from ruleforge.engine.reference import evaluate
from ruleforge.language import tree
from ruleforge.language.tree import Expr

_PLAIN = (tree.And, tree.Or, tree.Not, tree.Compare, tree.In, tree.IsMissing)
_SUBJECT = tree.Name("\0")
_ANY = -1


def overlapping(subjects: Sequence[Expr], rows: Sequence[Sequence[Expr]]) -> list[tuple[int, int]]:
    """Return the pairs of rows, but for those that a column of literal tests keeps apart."""
    columns = [_masks(subject, [row[at] for row in rows]) for at, subject in enumerate(subjects)]
    pairs = combinations(range(len(rows)), 2)
    return [(a, b) for a, b in pairs if all(masks[a] & masks[b] for masks in columns)]


def _masks(subject: Expr, cells: list[Expr]) -> list[int]:
    """Return for each cell a bit for each literal, and each gap between two, that passes it."""
    tests = {cell: tree.rewrite(cell, lambda n: _SUBJECT if n == subject else n) for cell in cells}
    plain = {cell: test for cell, test in tests.items() if _is_plain(test)}
    values = {v for test in plain.values() for node in tree.walk(test) for v in _literals(node)}
    ranks = {value: 2.0 * place for place, value in enumerate(sorted(values))}  # type: ignore[type-var]
    trials = [None, *map(float, range(-1, 2 * len(ranks)))] if ranks else [None, True, False]

    def ranked(node: Expr) -> Expr:
        items = tuple(tree.Literal(ranks[value]) for value in _literals(node))
        return tree.ListOf(items) if isinstance(node, tree.ListOf) else items[0] if items else node

    masks = {}
    for cell, test in plain.items():
        test = tree.rewrite(test, ranked)
        passed = (evaluate(test, {_SUBJECT.name: trial}) is True for trial in trials)
        masks[cell] = sum(1 << place for place, passes in enumerate(passed) if passes)
    return [masks.get(cell, _ANY) for cell in cells]


def _is_plain(test: Expr) -> bool:
    return all(
        isinstance(node, _PLAIN)
        or node is _SUBJECT
        or any(not isinstance(value, bool) for value in _literals(node))
        for node in tree.walk(test)
    )


def _literals(node: Expr) -> tuple[tree.Value, ...]:
    if isinstance(node, tree.ListOf):
        return node.values
    return (node.value,) if isinstance(node, tree.Literal) else ()
