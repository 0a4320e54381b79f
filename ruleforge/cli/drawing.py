"""Draws a learned tree. Each leaf shows what its rule says in the printed file."""

from collections.abc import Iterator, Sequence

from ruleforge.language import tree
from ruleforge.language.expressions import print_expression
from ruleforge.language.spelling import counted
from ruleforge.learners.conditions import expression
from ruleforge.learners.dataset import Feature
from ruleforge.learners.learning import Learned
from ruleforge.learners.tree.nodes import Node


def draw(learned: Learned) -> Iterator[str]:
    (decision,) = learned.rules._program.decisions.values()
    groups: list[tree.Block] = [m for m in decision.members if isinstance(m, tree.Group)]
    for block, member in zip(groups or [decision], learned.committee.members, strict=True):
        assert member.model.tree
        leaves = (_leaf(branch) for _, branch in block.branches())
        title = print_expression(tree.Name(block.name))
        yield from _lines(title, member.model.tree, learned.data.features, leaves)


def _lines(
    title: str, root: Node, features: Sequence[Feature], leaves: Iterator[str]
) -> Iterator[str]:
    pending = [(root, title, "")]
    while pending:
        node, line, indent = pending.pop()
        yield line if node.children else f"{line}: {next(leaves)}"
        for test, child in reversed(list(zip(node.tests, node.children, strict=True))):
            feature = features[test.feature]
            text = print_expression(expression(feature, test))
            if child is node.children[-1]:
                rest = "missing" if feature.ordered else "anything else"
                pending.append((child, f"{indent}└─ {text}, or {rest}", f"{indent}   "))
            else:
                pending.append((child, f"{indent}├─ {text}", f"{indent}│  "))


def _leaf(branch: tree.Branch) -> str:
    covers, errors = (int(branch.number(name, 0)) for name in ("covers", "errors"))
    counts = f"{counted(covers, 'row')}, {errors:,} wrong"
    return f"{print_expression(branch.result)} ({branch.name}: {counts})"
