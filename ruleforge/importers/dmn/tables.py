"""A DMN decision table, as a decision or, within a function or a loop, as an expression."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from ruleforge.importers import decision_table
from ruleforge.importers.conditions import all_of, any_of
from ruleforge.importers.dmn import logic
from ruleforge.importers.dmn.draft import Draft
from ruleforge.importers.dmn.overlaps import overlapping
from ruleforge.importers.dmn.syntax import Refusal, unsupported
from ruleforge.importers.dmn.values import (
    Context,
    Loop,
    Shape,
    Term,
    Value,
    assembled,
    call,
    common_shape,
    constant,
    identifier,
    is_null,
    list_of,
    literal,
    term,
)
from ruleforge.language import tree
from ruleforge.language.tree import Expr
from ruleforge.language.types import Type, type_of

# Of an output: its name, and those of entries within it. A table's only output has none.
Path = tuple[str, ...]
LISTING = ("COLLECT", "RULE ORDER", "OUTPUT ORDER")
_TRUE = tree.Literal(True)
# Every pair of rows is compared, where the hit policy cannot be left to a strategy.
_MAX_COMPARED = 500


@dataclass(frozen=True)
class Rule:
    # For each input, true where the cell matches.
    cells: Sequence[Expr]
    results: Mapping[Path, Term]
    name: str = ""
    comment: str = ""
    attributes: tuple[tree.Attribute, ...] = ()

    @property
    def condition(self) -> Expr:
        return all_of(self.cells)

    def result(self, path: Path) -> Term:
        return self.results.get(path) or literal(None)


@dataclass(frozen=True)
class Table:
    # A hit policy, or the aggregator of COLLECT.
    policy: str
    subjects: Sequence[Expr]
    # In order of precedence.
    rules: Sequence[Rule]
    default: Rule | None
    # The type of each output.
    shapes: Mapping[Path, Shape]

    @property
    def branches(self) -> list[Rule]:
        return [*self.rules, *filter(None, [self.default])]

    def conflicts(self) -> list[tuple[Rule, Rule]]:
        """Return the pairs of rules that the hit policy forbids to match together, and that may."""
        if self.policy not in ("UNIQUE", "ANY"):
            return []
        if len(self.rules) > _MAX_COMPARED:
            raise unsupported(
                f"such a table of more than {_MAX_COMPARED} rules under {self.policy}"
            )
        found = overlapping(self.subjects, [rule.cells for rule in self.rules])
        pairs = [(self.rules[a], self.rules[b]) for a, b in found]
        return [(a, b) for a, b in pairs if self.policy == "UNIQUE" or self._differences(a, b)]

    def _differences(self, a: Rule, b: Rule) -> list[tuple[Term, Term]]:
        pairs = ((a.result(path), b.result(path)) for path in self.shapes)
        return [(one, other) for one, other in pairs if one.expr != other.expr]

    def violation(self, conflicts: list[tuple[Rule, Rule]]) -> Expr:
        """Return the condition on which the hit policy is broken."""
        if self.policy == "UNIQUE":
            involved = {id(rule) for pair in conflicts for rule in pair}
            matches = tree.list_of(tuple(r.condition for r in self.rules if id(r) in involved))
            return tree.Compare((tree.Call((matches,), "count"), tree.Literal(1.0)), (">",))
        if len(conflicts) > _MAX_COMPARED:
            raise unsupported("a table under ANY with so many rules that may disagree")
        cases = []
        for a, b in conflicts:
            pairs = self._differences(a, b)
            is_sure = any(not any(map(_is_computed, pair)) for pair in pairs)
            differ = [] if is_sure else [any_of(logic.equal(*pair).fails for pair in pairs)]
            cases.append(all_of(dict.fromkeys([*a.cells, *b.cells, *differ])))
        return any_of(cases)


def _is_computed(result: Term) -> bool:
    return not isinstance(result.expr, tree.Literal | tree.Missing)


def output_shapes(rules: Sequence[Rule], paths: Sequence[Path]) -> dict[Path, Shape]:
    """Return the type of each output. Where cells hold contexts, their entries are the outputs."""
    found = [path for rule in rules for path, result in rule.results.items() if not is_null(result)]
    found += [path for path in paths if not any(other[: len(path)] == path for other in set(found))]
    ordered = [p for head in paths for p in dict.fromkeys(found) if p[: len(head)] == head]
    if any(path[:end] in ordered for path in ordered for end in range(len(path))):
        raise Refusal("an output is a context in some rules, and not in others")
    return {path: common_shape(rule.result(path) for rule in rules) for path in ordered}


def as_expression(table: Table) -> Value:
    conflicts = table.conflicts()
    guard = [table.violation(conflicts)] if conflicts else []
    outputs = {path: _output(table, path, guard) for path in table.shapes}
    return assembled(outputs, table.policy in LISTING)


def _output(table: Table, path: Path, guard: list[Expr]) -> Term:
    conditions = [rule.condition for rule in table.rules]
    results = [rule.result(path) for rule in table.rules]
    default = table.default.result(path) if table.default else literal(None)
    if table.policy == "COUNT":
        found = call(
            "count", Type.NUMBER, term(list_of([*map(logic.truth, conditions)])), total=True
        )
    elif table.policy == "SUM" and results:
        pairs = zip(conditions, results, strict=True)
        terms = [logic.choice([condition], [result, literal(0.0)]) for condition, result in pairs]
        found = call("sum", Type.NUMBER, term(list_of(terms)))
    elif table.policy in (*LISTING, "MIN", "MAX") and results:
        loop = Loop(list_of([literal(float(n)) for n in range(1, len(results) + 1)]), "row")
        rows = [logic.equal(loop.item, literal(float(n))).holds for n in range(1, len(results))]
        matches = term(logic.choice(rows, [*map(logic.truth, conditions)])).expr
        found = term(loop.collect(logic.choice(rows, results), matches))
        if table.policy not in LISTING:
            found = call(table.policy.lower(), table.shapes[path], found)
        elif table.default:
            default = term(list_of([default]))
    else:
        end = conditions.index(_TRUE) if _TRUE in conditions else len(conditions)
        cases = [*(literal(None) for _ in guard), *[*results, default][: end + 1]]
        return term(logic.choice([*guard, *conditions[:end]], cases))
    if table.default or table.policy == "SUM":
        return term(logic.choice([any_of(conditions)], [found, default]))
    return found


def as_decision(
    table: Table,
    names: Mapping[Path, str],
    values: Sequence[tree.Value],
    comment: str,
    draft: Draft,
) -> Value:
    """Add the decision to the draft, and return how it is read. `names` are of the outputs."""
    first, *_ = names
    is_list = table.policy in LISTING
    if is_list and any(rule.result(first).nullable for rule in table.branches):
        return _with_nulls(table, names, comment, draft)
    table, strategy = _for_strategy(table, first)
    results = [rule.result(first) for rule in table.branches]
    listed = [constant(result) for result in results if not is_null(result)]
    is_declared = listed and set(listed) <= set(values) and type_of(values[0]) is Type.TEXT
    _add(table, names, strategy, values if is_declared else (), comment, draft)
    is_total = table.default or any(rule.condition == _TRUE for rule in table.rules)
    outputs = {}
    for path, name in names.items():
        shape = Shape(table.shapes[path]) if is_list else table.shapes[path]
        nullable = not is_total or any(rule.result(path).nullable for rule in table.branches)
        if path != first:
            owned = f"{names[first]}.{name}"
            if name.startswith(names[first].removesuffix(".".join(first))) and "." in name:
                draft.add(tree.Let(name, tree.Name(owned)), optional=True)
            else:
                name = owned
        outputs[path] = Term(tree.Name(name), shape, nullable and not is_list)
    found = assembled(outputs, is_list)
    if isinstance(found, Context) and not is_list and not any(r.nullable for r in results):
        return replace(found, is_null=tree.IsMissing((outputs[first].expr,)))
    return found


def _for_strategy(table: Table, first: Path) -> tuple[Table, str]:
    """Return the strategy for the hit policy, and the table as that needs it."""
    match table.policy:
        case "COUNT":
            rules = [replace(rule, results={first: literal(1.0)}) for rule in table.rules]
            return replace(table, rules=rules, shapes={first: Shape(Type.NUMBER)}), "sum"
        case "SUM":  # In FEEL the sum of nothing is null.
            return replace(table, default=table.default or Rule((), {})), "sum"
        case "UNIQUE" | "MIN" | "MAX":
            return table, table.policy.lower()
        case "ANY":
            # Our `any` compares only the first output, which must be a literal.
            is_plain = all(constant(rule.result(first)) is not None for rule in table.branches)
            conflicts = [] if is_plain and len(table.shapes) == 1 else table.conflicts()
            if is_plain and all(a.result(first).expr != b.result(first).expr for a, b in conflicts):
                return table, "any"
            if conflicts:
                note = "The hit policy is ANY, so rules that disagree give no result."
                guard = Rule([table.violation(conflicts)], {}, "disagreement", note)
                table = replace(table, rules=[guard, *table.rules])
    return table, "collect" if table.policy in LISTING else "first"


def _with_nulls(table: Table, names: Mapping[Path, str], comment: str, draft: Draft) -> Value:
    """`collect` is missing if a result is, whereas its extras keep such an item, as FEEL does."""
    matches = draft.names.fresh(identifier(f"{next(iter(names.values()))} matches", "matches"))
    extras = {path: "_".join(path) + "_value" if path else "value" for path in names}
    marker = ("\0",)

    def marked(rule: Rule) -> Rule:
        return replace(rule, results={marker: literal(True), **rule.results})

    rules, default = [*map(marked, table.rules)], table.default and marked(table.default)
    marked_table = replace(table, rules=rules, default=default)
    _add(marked_table, {marker: matches} | extras, "collect", (), comment, draft)
    for path, name in names.items():
        draft.add(tree.formula(name, tree.Name(f"{matches}.{extras[path]}")))
    outputs = {p: Term(tree.Name(name), Shape(table.shapes[p]), False) for p, name in names.items()}
    return assembled(outputs, True)


def _add(
    table: Table,
    names: Mapping[Path, str],
    strategy: str,
    values: Sequence[tree.Value],
    comment: str,
    draft: Draft,
) -> None:
    given = {path for rule in table.branches for path, r in rule.results.items() if not is_null(r)}

    def row(rule: Rule) -> decision_table.Row:
        paths = (p for p in names if not (p in given and is_null(rule.result(p))))
        results = {names[path]: rule.result(path).expr for path in paths}
        return decision_table.Row(rule.cells, results, "", rule.comment, rule.attributes, rule.name)

    rules, default = list(table.rules), table.default
    is_unnamed = rules and re.fullmatch(r"r\d+|otherwise", rules[-1].name)
    if strategy == "first" and is_unnamed and rules[-1].condition == _TRUE:
        default = rules.pop()
    rows = [row(replace(r, name="default") if r.name == "otherwise" else r) for r in rules]
    outputs = list(names.values())
    decision, comments = decision_table.to_decision(
        decision_table.DecisionTable(
            outputs[0], outputs, rows, strategy, row(default) if default else None, values, comment
        )
    )
    draft.add(decision)
    draft.comments |= comments
