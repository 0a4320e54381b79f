"""Finds the changes between two versions of a ruleset that would break the callers of the first."""

from collections.abc import Collection, Iterable, Iterator

from ruleforge.language import tree
from ruleforge.language.diagnostics import Diagnostic
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.program import Program
from ruleforge.language.spelling import listing, spell_name, spell_value, visible
from ruleforge.language.tokenizer import tokenize
from ruleforge.language.types import ListType, RecordType, Type, ValueType, field_path, innermost

# The definition in the new version, if there is one, and what happened to it.
_Change = tuple[tree.Named | None, str]


def breaking_changes(old: Program, new: Program) -> list[Diagnostic]:
    """An error for each change to what callers must send, or to the form of what they get."""
    changes = [*_results(old, new), *_inputs(old, new), *_requirements(old, new)]
    places = {message: node.name_span if node else tree.Span(0, 0) for node, message in changes}
    return [new.source.diagnose(span, "breaking", message) for message, span in places.items()]


def changed_default(old: Program, new: Program) -> list[Diagnostic]:
    """An error if a call that names no decision would mean another one, or none."""
    before, after = old.final_decision, new.final_decision
    if before not in new.decisions or before is None or before == after:
        return []
    now = f"would mean {spell_name(after)}" if after else "would be ambiguous"
    message = f"a call that names no decision meant {spell_name(before)}, and {now}"
    return [new.source.diagnose(new.decisions[after or before].name_span, "breaking", message)]


def _results(old: Program, new: Program) -> Iterator[_Change]:
    for name, decision in old.decisions.items():
        if not (node := new.decisions.get(name)):
            yield None, f"the decision {spell_name(name)} is gone"
            continue
        before, after = _result_types(old, decision), _result_types(new, node)
        for part, kind in before.items():
            if part not in after:
                yield node, f"{part} is gone"
            elif after[part] != kind:
                yield node, f"{part} was {kind}, and is {after[part]}"


def _result_types(program: Program, decision: tree.Decision) -> dict[str, str]:
    name, listed = spell_name(decision.name), decision.strategy.aggregates
    types = dict(_parts(f"the decision {name}", program.types[decision.name]))
    for extra in decision.extra_names:
        kind = program.extra_types[decision.name, extra]
        held = ListType(kind) if listed else kind
        types.update(_parts(f"the extra {spell_name(extra)} of {name}", held))
    return types


def _parts(whole: str, kind: ValueType) -> Iterator[tuple[str, str]]:
    """Yield a result and the fields of its records, each with its type in words."""
    yield whole, _noun(kind)
    if isinstance(item := innermost(kind), RecordType):
        for name, field in item.fields:
            yield from _parts(f"the field {spell_name(name)} of {whole}", field)


def _noun(kind: ValueType) -> str:
    """Return a type in words. Records are all alike, since their fields are compared singly."""
    words = ""
    while isinstance(kind, ListType):
        words, kind = f"{words}list of ", kind.item
    return f"a {words}{kind if isinstance(kind, Type) else 'records'}" if words else kind.noun


def _inputs(old: Program, new: Program) -> Iterator[_Change]:
    gone = [name for name in old.input_names(old.decisions) if name not in new.field_names]
    for field in new.inputs(new.decisions):
        name, before = spell_name(field.name), old.definitions.get(field.name)
        if before is None:
            for other in gone:
                if _is_renamed(old, other, new, field.name):
                    yield field, f"the input {spell_name(other)} is renamed {name}"
        elif not isinstance(before, tree.Input):
            yield field, f"{name} was computed, and is an input"
        else:
            for change in _narrowings(old, before, new, field):
                yield field, f"the input {name} {change}"
            yield from _item_fields(old, before, new, field)


def _item_fields(
    old: Program, before: tree.Input, new: Program, after: tree.Input
) -> Iterator[_Change]:
    """Yield the breaking changes among the fields of a list's items, which are named by path."""
    were, are = ([field_path(n.name, field.name) for field in n.fields] for n in (before, after))
    for path in are if were else ():
        earlier, field = old.fields.get(path), new.fields[path]
        if field.has("required") and not (earlier and earlier.has("required")):
            yield field, f"the field {visible(path)} is newly required"
        if earlier:
            for change in _narrowings(old, earlier, new, field):
                yield field, f"the field {visible(path)} {change}"
            yield from _item_fields(old, earlier, new, field)
        for other in () if earlier else were:
            if other not in are and _is_renamed(old, other, new, path):
                yield field, f"the field {visible(other)} is renamed {visible(path)}"


def _narrowings(old: Program, before: tree.Input, new: Program, after: tree.Input) -> Iterator[str]:
    """Yield each way in which an input now refuses or misreads values that it accepted."""
    name = before.name
    was, now = _noun(old.types[name]), _noun(new.types[name])
    if was != now and name not in old.untyped | new.untyped:
        yield f"was {was}, and is {now}"
    elif after.has("closed") and not before.has("closed"):
        yield "is newly closed"
    elif after.has("closed"):
        kept = {literal.value for literal in after.values}
        if lost := _lost((literal.value for literal in before.values), kept):
            yield f"is closed, and has lost {lost}"
    if lost := _lost(old.missing_marks.get(name, ()), new.missing_marks.get(name, ())):
        yield f"has stopped reading {lost} as missing"


def _lost(before: Iterable[tree.Value], after: Collection[tree.Value]) -> str:
    return listing([spell_value(value) for value in before if value not in after])


def _is_renamed(old: Program, before: str, new: Program, after: str) -> bool:
    """Whether a new input is an old one in another case, at another depth, or in all its uses."""
    shorter, longer = sorted((f"{before}.".casefold(), f"{after}.".casefold()), key=len)
    if longer.startswith(shorter):
        return True
    declared = old.declares_inputs and new.declares_inputs
    return declared and bool(uses := _uses(old, before)) and uses == _uses(new, after)


def _uses(program: Program, name: str) -> set[tuple[str | None, ...]]:
    """The words of each expression that reads the input or field, with None for every name."""
    uses = set()
    for reader, node in program.definitions.items():
        is_reader = name in program.fields or name in program.reads.get(reader, ())
        for expr in tree.expressions_of(node) if is_reader else ():
            nodes = tree.walk(expr)
            named = {n.name: n.name for n in nodes if isinstance(n, tree.Name)}
            named |= {n.text: n.path for n in nodes if isinstance(n, tree.Variable)}
            if name in named.values():
                names = set(map(spell_name, named))
                words = (word.text for word in tokenize(print_expression(expr)))
                uses.add(tuple(None if word in names else word for word in words))
    return uses


def _requirements(old: Program, new: Program) -> Iterator[_Change]:
    """A call needs only what its decisions read, so each decision is compared, and then all."""
    kept = [[name] for name in old.decisions if name in new.decisions]
    for before, after in [*zip(kept, kept, strict=True), (old.decisions, new.decisions)]:
        required = {field.name for field in old.inputs(before) if field.has("required")}
        for field in new.inputs(after):
            if field.has("required") and field.name not in required:
                yield field, f"the input {spell_name(field.name)} is newly required"
        known = [inputs for _, inputs in _required_lets(old, before, required)]
        for let, inputs in _required_lets(new, after, required):
            if inputs and inputs not in known:
                names = listing([spell_name(name) for name in sorted(inputs)])
                yield let, f"the required let {spell_name(let.name)} newly needs {names}"


def _required_lets(
    program: Program, targets: Collection[str], required: set[str]
) -> Iterator[tuple[tree.Let, set[str]]]:
    """Yield each required let with the inputs that it reads, apart from those in `required`."""
    for step in program.steps(targets):
        if isinstance(step, tree.Let) and step.has("required"):
            yield step, set(program.input_names([step.name])) - required
