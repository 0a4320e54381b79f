"""Puts back together a `sum` or a `collect` that `export` had to write as several decisions.

That is done only while the parts fit each other, so an edit in a modeller is never lost.
"""

from dataclasses import replace

from ruleforge.importers.dmn.draft import Definition, Draft
from ruleforge.language import tree
from ruleforge.language.tree import Name


def rejoin(draft: Draft, name: str, table_name: str) -> None:
    """Give the formula `name` the rules of the table whose results it adds or lists."""
    decisions = {node.name: node for node in draft.definitions if isinstance(node, tree.Decision)}
    table, whole = decisions.get(table_name), decisions.get(name)
    if not (table and whole and table.strategy.collects and not table.otherwise):
        return
    for column in table.extra_names:
        for by, expr in _totals(Name(f"{table_name}.{column}")).items():
            if whole == tree.formula(name, expr):
                _join(draft, decisions, table, name, column, by)


def _totals(results: Name) -> dict[str, tree.Expr]:
    nulls = tree.Comprehension((results,), "v", (tree.IsMissing((tree.Variable("v"),)),))
    listed = tree.Conditional((tree.Call((nulls,), "any"), tree.Missing(), results))
    return {"sum": tree.Call((results,), "sum"), "collect": listed}


def _join(
    draft: Draft,
    decisions: dict[str, tree.Decision],
    table: tree.Decision,
    name: str,
    column: str,
    by: str,
) -> None:
    rules = [_giving(rule, column) for rule in table.members if isinstance(rule, tree.Rule)]
    parts, otherwise = [table, decisions[name]], None
    for extra in (extra for extra in table.extra_names if extra != column):
        copy = tree.formula(f"{name}.{extra}", Name(f"{table.name}.{extra}"))
        if decisions.get(copy.name) != copy:
            return
        parts.append(copy)
    match rules:
        case [*others, tree.Rule(condition=tree.Not((Name(key),))) as last] if key in decisions:
            if _tells_if_any_fired(decisions[key], others):
                rules, parts = others, [*parts, decisions[key]]
                otherwise = tree.Branch("otherwise", last.result, extras=last.extras)
    gone = {part.name for part in parts}
    helpers = {table.name, *(part.name for part in parts if not part.formula)}
    if any(_reads(node, helpers) for node in draft.definitions if node.name not in gone):
        return
    joined = tree.Decision(name, tree.Word(by), tuple(rules), otherwise)
    kept = (joined if node is parts[1] else node for node in draft.definitions)
    draft.definitions = [node for node in kept if node is joined or node not in parts]
    for rule in rules:
        draft.comments[name, rule.name] = draft.comments.get((table.name, rule.name), "")


def _giving(rule: tree.Rule, column: str) -> tree.Rule:
    result = next((extra.expr for extra in rule.extras if extra.name == column), tree.Missing())
    return replace(rule, result=result, extras=tuple(e for e in rule.extras if e.name != column))


def _tells_if_any_fired(decision: tree.Decision, rules: list[tree.Rule]) -> bool:
    found = [(getattr(b, "condition", None), b.result) for _, b in decision.branches()]
    wanted = [(rule.condition, tree.Literal(True)) for rule in rules]
    return decision.by.text == "first" and found == [*wanted, (None, tree.Literal(False))]


def _reads(node: Definition, names: set[str]) -> bool:
    read = (part.name for part in tree.nodes_in(node) if isinstance(part, Name))
    return any(name in names or name.partition(".")[0] in names for name in read)
