"""Writes the calls of built-in functions."""

from dataclasses import replace

from ruleforge.exporters.code.scope import Scope
from ruleforge.exporters.code.terms import Code, Literals, Term, Terms, depth_of
from ruleforge.language import tree
from ruleforge.language.automaton import automaton
from ruleforge.language.builtins import FUNCTIONS, PATTERN, ZONE, Parameter
from ruleforge.language.spelling import spell_value
from ruleforge.language.types import ListType, Type, ValueType

# Parsers refuse long calls, so more than this goes in several.
_MOST_ARGUMENTS = 1000


def write_call(terms: Terms, node: tree.Call, parts: list[Code]) -> Code:
    scope, function = terms.scope, node.function
    gives = scope.program.type_of(node)
    if function == "length" and isinstance(listed := parts[0], Literals):
        return Term(scope.literal(float(len(listed.values))), gives)
    if FUNCTIONS[function].takes_missing:
        return _in_batches(terms, function, [terms.value(part) for part in parts], gives)
    first, *others = (terms.term(part) for part in parts)
    if isinstance(first.type, ListType):
        return _of_list(terms, function, first, gives)
    if (pattern := _constant(node, PATTERN)) is not None:
        others = [Term(_pattern(scope, pattern), Type.TEXT)]
    if (zone := _constant(node, ZONE)) is not None:
        first, others = _in_zone(terms, first, zone), []
    return _in_batches(terms, function, [first, *others], gives)


def _constant(node: tree.Call, kind: Parameter) -> str | None:
    """Return the call's last argument if it is a constant of this kind."""
    last, signatures = node.operands[-1], FUNCTIONS[node.function].signatures
    if any(s.takes[-1] is kind and len(s.takes) == len(node.operands) for s in signatures):
        assert isinstance(last, tree.Literal)
        return str(last.value)
    return None


def _in_zone(terms: Terms, instant: Term, zone: str) -> Term:
    if zone == "UTC":
        return instant
    scope = terms.scope
    name = scope.late_constant("ZONE", zone, scope.emit("zone", scope.literal(zone)))
    local = terms.apply("in zone", [instant, Term(name, Type.TEXT)], instant.type)
    return terms.stored(replace(local, may_be_none=True))


def _pattern(scope: Scope, pattern: str) -> str:
    """Return the constant for the engine's automaton. The target's own regex would backtrack."""
    machine, states = automaton(pattern), []
    for needs, targets in machine.states:
        spelled = scope.literal(needs) if isinstance(needs, str) else str(list(needs))
        states.append(f"[{spelled}, {targets}]")
    code = scope.emit("pattern", str(machine.start), scope.syntax.listed(states))
    return scope.late_constant("PATTERN", pattern, code, f"pattern {spell_value(pattern)}")


def _of_list(terms: Terms, function: str, items: Term, gives: ValueType) -> Term:
    builtin, result = FUNCTIONS[function], terms.apply(f"{function} of list", [items], gives)
    if builtin.chooses:
        return replace(result, may_be_none=True, may_be_int=gives is Type.NUMBER)
    return _may_fail(result) if builtin.partial else result


def _in_batches(terms: Terms, function: str, arguments: list[Term], gives: ValueType) -> Code:
    while len(arguments) > _MOST_ARGUMENTS:  # The functions that take so many are associative.
        some = _of_values(terms, function, arguments[:_MOST_ARGUMENTS], gives)
        arguments[:_MOST_ARGUMENTS] = [terms.term(some)]
    return _of_values(terms, function, arguments, gives)


def _of_values(terms: Terms, function: str, arguments: list[Term], gives: ValueType) -> Code:
    builtin = FUNCTIONS[function]
    chooses_int = builtin.chooses and any(term.may_be_int for term in arguments)
    may_be_int = gives is Type.NUMBER and (chooses_int or builtin.exact or function == "number")
    if builtin.takes_missing:
        code = terms.scope.emit(function, ", ".join(term.code for term in arguments))
        result = Term(code, gives, depth=depth_of(arguments), may_be_int=may_be_int)
        return replace(result, may_be_none=all(term.may_be_missing for term in arguments))
    if gives is Type.BOOL:
        return terms.pair(function, f"not {function}", arguments)
    if builtin.calculates:
        arguments = [terms.as_float(term) for term in arguments]
    if function == "text" and arguments[0].type is Type.TIMESTAMP:
        function = "text of timestamp"
    result = terms.apply(function, [terms.without_nan(term) for term in arguments], gives)
    result = replace(result, may_be_int=may_be_int)
    # The part of a date or a time can only fail on the way into a zone.
    takes_zone = any(ZONE in signature.takes for signature in builtin.signatures)
    return _may_fail(result) if builtin.partial and not takes_zone else result


def _may_fail(term: Term) -> Term:
    """Where it is undefined, the runtime gives NaN for a number, and else None."""
    is_number = term.type is Type.NUMBER
    return replace(term, may_be_nan=is_number, may_be_none=not is_number)
