"""Runs a graph's nodes in order, and merges what reaches each."""

from dataclasses import replace
from itertools import combinations

from ruleforge.importers.zen import lists, routes, tables, values
from ruleforge.importers.zen.choices import merge, select
from ruleforge.importers.zen.definitions import Place
from ruleforge.importers.zen.expressions import evaluate
from ruleforge.importers.zen.graph import INPUT, OUTPUT, SWITCH, TABLE, Graph, Node, get, objects
from ruleforge.importers.zen.logic import TRUE, is_true
from ruleforge.importers.zen.refusal import Refusal, at, inexpressible, quoted
from ruleforge.importers.zen.routes import ALWAYS, Route
from ruleforge.importers.zen.scope import Run, Scope
from ruleforge.importers.zen.shapes import Path, Shape
from ruleforge.importers.zen.syntax import parse_expression
from ruleforge.importers.zen.values import Object, Term, Value, is_null, null
from ruleforge.language import tree

Arrival = tuple[Route, Value]


def run_graph(graph: Graph, inputs: Shape, run: Run) -> Value:
    """Return the graph's result, and leave its definitions in the run."""
    given: dict[Node, Arrival] = {}
    branches: dict[Node, dict[str, Route]] = {}
    for node in graph.nodes:
        with at(node.place):
            arrivals = [
                (branches[s].get(handle, Route()) if s in branches else given[s][0], given[s][1])
                for s, handle in node.sources
                if s in given
            ]
            arrivals = [arrival for arrival in arrivals if arrival[0]]
            if not node.sources and node.kind != INPUT:
                raise Refusal("it leads into the graph, but the input does not lead to it")
            route = ALWAYS if node.kind == INPUT else routes.union([r for r, _ in arrivals])
            if not route:
                run.warnings[f"{node.place} is left out, since no branch leads to it"] = None
                continue
            run.definitions.place = Place(node.name, route.runs, route.idle)
            value = _join(arrivals, route, run) if arrivals else values.read(inputs, ())
            if node.kind == SWITCH:
                scope = Scope(run, value, {"$": null()}, forgives=True)
                branches[node] = routes.switch(node, scope, route)
            elif node.kind not in (INPUT, OUTPUT):
                value = _named(_transform(node, Scope(run, value)), (), run)
            given[node] = route, value
            if "$nodes" in run.words:
                run.nodes[node.name] = select([(route.runs, value)], null())
    run.definitions.place = Place()
    with at("the graph's result"):
        ends = [given[node] for node in _ends(graph, given)]
        return _join(ends if _are_apart(ends) else ends[::-1], ALWAYS, run)


def _ends(graph: Graph, given: dict[Node, Arrival]) -> list[Node]:
    """Return the nodes that make the result. ZEN stops at the first output node that it visits."""
    ends = [node for node in graph.ends if node in given]
    if not any(node.kind == SWITCH for node in given):
        order = list(given)
        last = next((at for at, node in enumerate(order) if node.kind == OUTPUT), len(order))
        return [node for node in ends if node in order[: last + 1]]
    for a, b in combinations(ends, 2):
        if OUTPUT in (a.kind, b.kind) and not given[a][0].excludes(given[b][0]):
            raise Refusal(f"it depends on whether ZEN comes to {a.place} or {b.place} first")
    return ends


def _are_apart(arrivals: list[Arrival]) -> bool:
    return all(a.excludes(b) for (a, _), (b, _) in combinations(arrivals, 2))


def _join(arrivals: list[Arrival], route: Route, run: Run) -> Value:
    """Return the merge of the values that arrive, in which the earlier one wins."""
    run.spend(len(arrivals) ** 2)
    arrivals = [(way, _as_merged(value)) for way, value in arrivals]
    if _are_apart(arrivals):
        is_total = routes.union([way for way, _ in arrivals]) == route
        cases = [(TRUE if way == route else way.runs, value) for way, value in arrivals]
        return _named(select(cases, cases[-1][1] if is_total else null(), apart=True), (), run)
    if not all(isinstance(value, Object) for _, value in arrivals):
        raise inexpressible("merging a list with the result of another node")
    merged: Value = Object()
    for number, (way, value) in enumerate(reversed(arrivals)):
        _check_nulls(merged, value, ())
        value = merge(merged, value) if number else value
        merged = select([(TRUE if way == route else way.runs, value)], merged)
        merged = _named(merged, (), run)
    return merged


def _check_nulls(old: Value, new: Value, path: Path) -> None:
    """Refuse a null that clears what another branch gives only if the record lacks its object."""
    if isinstance(old, Object) and isinstance(new, Object):
        for name in filter(old.fields.__contains__, new.fields):
            _check_nulls(old.fields[name], new.fields[name], (*path, name))
    elif len(path) > 1 and old is not new and isinstance(new, Term) and new.is_cleared:
        name = quoted(tables.dotted(path))
        raise inexpressible(
            f"merging {name} from branches that run together, where one gives null,"
        )
    elif _is_input(new, path) and not (
        is_true(new.present) or is_null(old) or _is_input(old, path)
    ):
        name = quoted(tables.dotted(path))
        raise inexpressible(f"merging {name} with the input that another branch passes through")


def _is_input(value: Value, path: Path) -> bool:
    return isinstance(value, Term) and value.echo == path


def _as_merged(value: Value) -> Value:
    """A table in which no row matches gives null, and the next node takes that for no fields."""
    if isinstance(value, Object):
        return value if is_true(value.present) else replace(value, present=TRUE, keyed=None)
    return Object() if is_null(value) else value


def _named(value: Value, path: Path, run: Run, optional: bool = True) -> Value:
    """Return the value with a let for each part. Unless it is `optional`, even a plain one."""
    run.spend(1)
    if isinstance(value, Object):
        fields = {n: _named(v, (*path, n), run, optional) for n, v in value.fields.items()}
        is_same = all(fields[name] is part for name, part in value.fields.items())
        return value if is_same else replace(value, fields=fields)
    if not isinstance(value, Term) or is_null(value) or not path:
        return value
    expr = run.definitions.guard(value.expr)
    is_repeated = value.echo == path or run.definitions.wanted(expr) == tables.dotted(path)
    if not isinstance(expr, tree.Name) or not (optional or is_repeated):
        run.charge(expr)
        expr = run.definitions.let(tables.dotted(path), expr, optional)
    echo = value.echo if optional or value.echo == path else ()
    return value if expr is value.expr else replace(value, expr=expr, truth=None, echo=echo)


def _transform(node: Node, scope: Scope) -> Value:
    """Return the result of a table or of expressions, with ZEN's options around it."""
    content, context = node.content, scope.context
    passes, target = get(content, "passThrough", bool), get(content, "outputPath", str)
    path = tuple(target.split(".")) if target else ()
    if text := get(content, "inputField", str).strip():
        with at(f"input field {quoted(text)}"):
            scope = replace(scope, context=evaluate(parse_expression(text), scope))
    mode = get(content, "executionMode", str) or "single"
    if mode == "loop":
        items, inner = lists.enter(scope, scope.context)
        result = _body(node, replace(inner, context=items.item), path, null())
        result = lists.mapped(items, _passed(items.item, result) if passes else result)
    elif mode == "single":
        result = _body(node, scope, path, values.find(context, path) if passes else null())
    else:
        raise Refusal(f"the execution mode {quoted(mode)} is unknown")
    result = replace(result, ok=TRUE)
    result = values.assign(Object(), path, result) if path else result
    return _passed(context, result) if passes else result


def _passed(old: Value, new: Value) -> Value:
    if isinstance(old, Term) and not is_null(old):
        raise inexpressible(f"passing {old.shape.noun} through")
    return merge(old, new) if isinstance(new, Object) else old if is_null(new) else new


def _body(node: Node, scope: Scope, path: Path, old: Value) -> Value:
    if node.kind == TABLE:
        return tables.run(node.content, scope, path, old)
    result, shared = Object(), list[str]()
    for entry in objects(node.content, "expressions"):
        key, text = get(entry, "key", str), get(entry, "value", str)
        if key and text:
            with at(quoted(f"{key} = {text}")):
                syntax = parse_expression(text)
                value = evaluate(syntax, replace(scope, names={"$": result}))
                if key.startswith(tuple(shared)):  # ZEN would change the original too.
                    raise inexpressible("changing an object that this node has given a second name")
                is_alias = isinstance(value, Object) and syntax.kind in ("name", "member")
                shared += [f"{key}."] * (is_alias and text.strip() != key)
                if not scope.loops:
                    value = _named(value, (*path, *key.split(".")), scope.run, optional=False)
                result = values.assign(result, tuple(key.split(".")), value)
    return result
