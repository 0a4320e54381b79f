"""The warnings that the syntax tree alone gives."""

from collections.abc import Iterator, Mapping, Sequence

from ruleforge.language import tree
from ruleforge.language.diagnostics import Diagnostic, Findings
from ruleforge.language.program import Program
from ruleforge.language.spelling import listing, short_name, shorten, spell_value
from ruleforge.language.vocabulary import NULL_WORDS


def lint(program: Program) -> list[Diagnostic]:
    findings = Findings(program.source, "warning")
    _check_unused(program, findings)
    declared = {**program.definitions, **program.fields}
    listed = {
        name: dict.fromkeys(literal.value for literal in node.values)
        for name, node in declared.items()
        if isinstance(node, tree.Input | tree.Decision)
    }
    for node in program.definitions.values():
        if isinstance(node, tree.Decision):
            _check_weights(node, findings)
        is_null = isinstance(node, tree.Input) and node.name.lower() in NULL_WORDS
        if is_null and not program.declares_inputs:
            message = f"{node.name} is read as an input here, and not as the missing value"
            findings.add(node.name_span, "null-name", message, "write `missing`")
        for expr in tree.expressions_of(node):
            _check_values(program, expr, listed, findings)
    return list(dict.fromkeys(findings.found))


def _check_unused(program: Program, findings: Findings) -> None:
    """A file without a decision, and any included one, declares things for other files to use."""
    used = {step.name for step in program.steps(program.decisions)}
    written = [node for node in program.file.definitions() if not isinstance(node, tree.Input)]
    functions = {function.name: function for function in program.file.functions()}
    called: set[str] = set()
    pending: list[tree.Named] = [node for node in written if node.name in used]
    while pending:
        calls = (n.function for n in tree.nodes_in(pending.pop()) if isinstance(n, tree.Call))
        new = {name for name in calls if name in functions} - called
        called |= new
        pending += (functions[name] for name in new)
    unused: list[tree.Named] = [node for node in written if node.name not in used]
    unused += (function for name, function in functions.items() if name not in called)
    for node in unused if program.decisions else ():
        if program.source.locate(node.name_span.start)[0].name == program.source.name:
            message = f"no decision uses {short_name(node.name)}"
            findings.add(node.name_span, "unused", message, "use it in a rule, or delete it")


def _check_weights(block: tree.Block, findings: Findings) -> None:
    strategy = block.strategy
    for member in block.members:
        if isinstance(member, tree.Group):
            _check_weights(member, findings)
        for attribute in member.attributes:
            if attribute.name == "weight" and not strategy.weighted:
                message = f"a weight changes nothing under `{strategy}`"
                hint = "it counts under `best` and `vote`; `priority` counts everywhere"
                findings.add(attribute.span, "unused-weight", message, hint)


def _check_values(
    program: Program,
    expr: tree.Expr,
    listed: Mapping[str, dict[tree.Value, None]],
    findings: Findings,
) -> None:
    """`listed` has each input's and decision's values, in order and quick to look up."""
    for subject, other in compared(program, expr):
        name = _listed_name(program, subject)
        if listed.get(name) and isinstance(other, tree.Literal) and other.value not in listed[name]:
            values = [*listed[name]]
            value = shorten(spell_value(other.value))
            shown = shorten(name) if name in program.fields else short_name(name)
            message = f"{value} is not one of the values of {shown}"
            known = f"they are {listing([shorten(spell_value(v)) for v in values])}"
            hint = findings.near_value(other.value, values) or known
            findings.add(other.span, "unknown-value", message, hint)


def _listed_name(program: Program, expr: tree.Expr) -> str:
    """Return the name or the path of what declares the values of an expression, or ""."""
    expr = program.resolve(expr)
    if isinstance(expr, tree.Variable):
        return expr.path if expr.member or not expr.source else _listed_name(program, expr.source)
    return expr.name if isinstance(expr, tree.Name) else ""


def compared(program: Program, expr: tree.Expr) -> Iterator[tuple[tree.Expr, tree.Expr]]:
    """Yield the pairs of expressions that are tested for equality, each in both orders."""
    for node in tree.walk(expr):
        equality = isinstance(node, tree.Compare) and node.operators in (("=",), ("!=",))
        if isinstance(node, tree.Operation) and (equality or isinstance(node, tree.In)):
            left, right = (program.resolve(operand) for operand in node.operands)
            for item in _items(right):
                yield from ((left, item), (item, left))


def _items(expr: tree.Expr) -> Sequence[tree.Expr]:
    if isinstance(expr, tree.ListOf):
        return expr.items
    return expr.operands if isinstance(expr, tree.ListExpr) else [expr]
