"""A decision table in no tool's own terms, and the decision that it becomes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ruleforge.importers.conditions import all_of
from ruleforge.importers.to_ruleset import Comments, literals
from ruleforge.language import tree
from ruleforge.language.spelling import UniqueNames, spell_name

# A label with more words than this is a sentence, which reads better as a comment.
_NAME_WORDS = 6


@dataclass(frozen=True)
class Row:
    # One for each input cell that tests something. All must be true.
    conditions: Sequence[tree.Expr]
    # By output. One that is absent is missing.
    results: Mapping[str, tree.Expr]
    label: str = ""
    comment: str = ""
    attributes: tuple[tree.Attribute, ...] = ()
    # The rule's exact name, where the source has one. Otherwise it is made of the label.
    name: str = ""


@dataclass(frozen=True)
class DecisionTable:
    name: str
    # The first is the decision's value, and the others are its extras.
    outputs: Sequence[str]
    rows: Sequence[Row]
    # The hit policy, as the word after `by`.
    strategy: str = "first"
    # Its conditions are ignored.
    otherwise: Row | None = None
    # The values that the first output may take.
    values: Sequence[tree.Value] = ()
    comment: str = ""


def to_decision(table: DecisionTable) -> tuple[tree.Decision, Comments]:
    """Return the decision, and its comments for `ImportedModel.comments`.

    Under `first`, a last row without a label or a condition becomes the `otherwise`.
    """
    rows, default = list(table.rows), table.otherwise
    if rows and not default and table.strategy == "first" and _is_default(rows):
        default = rows.pop()
    comments: Comments = {(table.name,): table.comment}
    names = UniqueNames(["otherwise", *(row.name for row in rows)])
    rules = []
    for number, row in enumerate(rows, 1):
        made = name_of(row.label)
        name = row.name or names.fresh(made or f"r{number}")
        comments[table.name, name] = "\n".join(
            filter(None, ["" if made else row.label, row.comment])
        )
        result, extras = _results(table, row)
        condition = all_of(row.conditions)
        rules.append(
            tree.Rule(name, result, condition=condition, extras=extras, attributes=row.attributes)
        )
    otherwise = None
    if default:
        comments[table.name, "otherwise"] = "\n".join(
            filter(None, [default.label, default.comment])
        )
        result, extras = _results(table, default)
        otherwise = tree.Branch("otherwise", result, extras=extras, attributes=default.attributes)
    by = tree.Word(table.strategy)
    return tree.Decision(table.name, by, tuple(rules), otherwise, literals(table.values)), comments


def name_of(label: str) -> str:
    """Return a label in snake case, or the empty text if that would be long or need backticks."""
    words = re.findall(r"[^\W_]+", label.lower())
    name = "_".join(words)
    name = f"r{name}" if name[:1].isdigit() else name
    return name if 0 < len(words) <= _NAME_WORDS and spell_name(name) == name else ""


def _is_default(rows: list[Row]) -> bool:
    last = rows[-1]
    is_ranked = any(a.name == "priority" for row in rows for a in row.attributes)
    always = all_of(last.conditions) == tree.Literal(True)
    return always and not (last.name or name_of(last.label) or is_ranked)


def _results(table: DecisionTable, row: Row) -> tuple[tree.Expr, tuple[tree.Extra, ...]]:
    first, *others = table.outputs
    extras = tuple(tree.Extra(name, row.results[name]) for name in others if name in row.results)
    return row.results.get(first, tree.Missing()), extras
