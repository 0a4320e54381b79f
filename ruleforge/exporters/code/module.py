"""Puts an exported module together: its interface, the rules, the helpers and their wiring."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

from ruleforge.exporters.code.inputs import input_readers
from ruleforge.exporters.code.scope import Scope
from ruleforge.exporters.code.strategies import BlockFunction, let_function
from ruleforge.exporters.code.syntax import Syntax
from ruleforge.exporters.registry import Request
from ruleforge.language import tree
from ruleforge.language.gc_pause import collector_paused
from ruleforge.language.number_flow import calculated_inputs
from ruleforge.language.program import Program
from ruleforge.language.types import RecordType, Type, ValueType, innermost


@collector_paused()
def write_module(request: Request, syntax: Syntax) -> str:
    program, targets = request.rules._program, request.targets
    scope = Scope(program, syntax)
    functions, steps = [], []
    for step in program.steps(targets):
        if isinstance(step, tree.Decision):
            block = BlockFunction(scope, step, None)
            functions += block.definitions()
            steps.append(_step(scope, "decision", step, block.name))
        elif isinstance(step, tree.Projection):
            names = [scope.literal(name) for name in (step.name, step.decision, step.extra)]
            steps.append(scope.construct("projection", names, {}))
        elif not scope.named_list(step.name):
            name, source = let_function(scope, step)
            functions.append(source)
            steps.append(_step(scope, "let", step, name))
    inputs = input_readers(scope, targets)
    lookalikes = _lookalikes(program, targets)
    unread = f", [{scope.literals(lookalikes)}]" if lookalikes else ""
    wiring = scope.emit("ruleset", syntax.column(inputs), syntax.column(steps), unread)
    facts = scope.emit("facts", request.rules.content_hash, scope.literals(targets))
    constants = [scope.emit("constant", name, code) for code, name in scope.constants.items()]
    late = [
        (comment and f"{syntax.comment(comment)}\n") + scope.emit("constant", name, code)
        for code, (name, comment) in scope.late_constants.items()
    ]

    helpers = scope.helpers([*constants, *functions, *late, wiring])
    imports = sorted(helper.code for helper in helpers if helper.is_import)
    imports.sort(key=lambda line: line.startswith("from"))
    sections = [
        "\n\n".join(filter(None, [syntax.heading, "\n".join(imports), facts])),
        syntax.interface,
        "\n".join(constants),
        *functions,
        syntax.comment("The rules end here. The rest reads records and resolves conflicts."),
        *(helper.comment + helper.code for helper in helpers if not helper.is_import),
        "\n".join(late),
        wiring,
    ]
    return syntax.gap.join(filter(None, sections)) + "\n"


def _step(scope: Scope, template: str, step: tree.Named, function: str) -> str:
    reads = [name for name in scope.program.reads[step.name] if not scope.named_list(name)]
    arguments = [scope.literal(step.name), function, f"[{scope.literals(reads)}]"]
    options = {"required": scope.literal(True)} if step.has("required") else {}
    if template == "decision" and (calculated := calculated_inputs(scope.program, [step.name])):
        options["calculated"] = f"[{scope.literals(sorted(calculated))}]"
    is_text = scope.syntax.holds_timestamps_as_text
    if isinstance(step, tree.Decision) and is_text and (places := _timestamps(scope, step)):
        options["finish"] = scope.emit("timestamps", places)
    return scope.construct(template, arguments, options)


def _timestamps(scope: Scope, decision: tree.Decision) -> str:
    """Return an object that marks where an outcome holds timestamps, or "" if it holds none."""

    def among(pairs: Iterable[tuple[str, str]]) -> str:
        marked = [f"{scope.syntax.key(name)}: {places}" for name, places in pairs if places]
        return scope.mapping(marked) if marked else ""

    def within(kind: ValueType) -> str:
        if isinstance(inner := innermost(kind), RecordType):
            return among((name, within(of)) for name, of in inner.fields)
        return scope.literal(True) if inner is Type.TIMESTAMP else ""

    program, name = scope.program, decision.name
    extras = among((e, within(program.extra_types[name, e])) for e in decision.extra_names)
    return among([("value", within(program.types[name])), ("extras", extras)])


def _lookalikes(program: Program, targets: Sequence[str]) -> list[str]:
    """Return the unread inputs whose keys could be mistaken for a misspelling of a read one."""
    read = program.input_names(targets)
    paths = {path for name in read for path in _paths(name)}
    folded = {path.casefold() for path in paths}
    return [
        name
        for name in sorted(program.field_names.difference(read))
        if name in paths or any(p not in paths and p.casefold() in folded for p in _paths(name))
    ]


def _paths(name: str) -> list[str]:
    """The name's parents, and the name."""
    return list(accumulate(name.split("."), "{}.{}".format))
