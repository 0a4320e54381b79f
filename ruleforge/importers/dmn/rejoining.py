"""Puts back together a `sum` or a `collect` that `export` had to write as several decisions.

That is done only while the parts fit each other, so an edit in a modeller is never lost.
"""

from dataclasses import replace

from ruleforge.importers.dmn.draft import Definition, Draft
from ruleforge.language import tree
from ruleforge.language.tree import Name

Decisions = dict[str, tree.Decision]


def rejoin(draft: Draft, name: str, table_name: str) -> None:
    """Give the formula `name` the rules of the table whose results it adds or lists."""
    decisions = {node.name: node for node in draft.definitions if isinstance(node, tree.Decision)}
    table, whole = decisions.get(table_name), decisions.get(name)
    if not (table and whole and whole.formula):
        return
    (expr,) = whole.expressions()
    total, limits = _without_limits(expr)
    summed = decisions.get(total.name) if limits and isinstance(total, Name) else whole
    if summed is None:
        return
    if summed is table and table.strategy.adds:
        joined, parts = table, [table]
    elif found := _unlisted(decisions, table, summed, name):
        joined, parts = found
    else:
        return
    gone = {name, *(part.name for part in parts)}
    helpers = {each for each in gone if each != name and not each.startswith(f"{name}.")}
    if any(_reads(node, helpers) for node in draft.definitions if node.name not in gone):
        return
    if limits and not joined.strategy.adds:
        return
    joined = replace(joined, name=name, attributes=limits)
    kept = (joined if node is whole else node for node in draft.definitions)
    draft.definitions = [node for node in kept if node is joined or node not in parts]
    for part in joined.parts():
        draft.comments[name, part.name] = draft.comments.get((table.name, part.name), "")


def _without_limits(expr: tree.Expr) -> tuple[tree.Expr, tuple[tree.Attribute, ...]]:
    limits: tuple[tree.Attribute, ...] = ()
    for function, limit in (("min", "max"), ("max", "min")):
        match expr:
            case tree.Call((inner, tree.Literal(end)), called) if called == function:
                expr, limits = inner, (tree.Attribute(limit, end), *limits)
    return expr, limits


def _unlisted(
    decisions: Decisions, table: tree.Decision, summed: tree.Decision, name: str
) -> tuple[tree.Decision, list[tree.Decision]] | None:
    """Return one decision for a table and the formulas on its columns, and what it replaces."""
    ways = [
        (column, by)
        for column in table.extra_names
        for by, expr in _totals(Name(f"{table.name}.{column}")).items()
        if summed == tree.formula(summed.name, expr)
    ]
    if not (ways and table.strategy.collects) or table.otherwise:
        return None
    ((column, by),) = ways
    extras = (extra for extra in table.extra_names if extra != column)
    copies = [tree.formula(f"{name}.{extra}", Name(f"{table.name}.{extra}")) for extra in extras]
    if any(decisions.get(copy.name) != copy for copy in copies):
        return None
    rules = [_giving(rule, column) for rule in table.members if isinstance(rule, tree.Rule)]
    parts, otherwise = [table, summed, *copies], None
    match rules:
        case [*others, tree.Rule(condition=tree.Not((Name(key),))) as last] if key in decisions:
            if _tells_if_any_fired(decisions[key], others):
                rules, parts = others, [*parts, decisions[key]]
                otherwise = tree.Branch("otherwise", last.result, extras=last.extras)
    return tree.Decision(name, tree.Word(by), tuple(rules), otherwise), parts


def _totals(results: Name) -> dict[str, tree.Expr]:
    nulls = tree.Comprehension((results,), "v", (tree.IsMissing((tree.Variable("v"),)),))
    listed = tree.Conditional((tree.Call((nulls,), "any"), tree.Missing(), results))
    return {"sum": tree.Call((results,), "sum"), "collect": listed}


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
