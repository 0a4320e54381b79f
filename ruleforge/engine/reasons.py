"""Words for why a condition held, failed or was left undecided."""

from collections.abc import Iterator
from datetime import date, time
from typing import Any

from ruleforge.engine.reference import Trace, Values, evaluate, evaluate_node, scopes
from ruleforge.language import tree
from ruleforge.language.builtins import COMPARISONS, MIRRORED, OPPOSITES
from ruleforge.language.expression_printer import print_expression
from ruleforge.language.numbers import is_long
from ruleforge.language.spelling import (
    counted,
    listing,
    shorten,
    spell_bare,
    spell_name,
    spell_value,
)


def show(value: Any) -> str:
    """Format a value exactly, with thousands separators except in long whole numbers."""
    if isinstance(value, tuple | list):
        return f"[{', '.join(map(show, value))}]"
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{spell_name(name)} = {show(v)}' for name, v in value.items())} }}"
    if isinstance(value, date | time):
        return spell_bare(value)
    text = spell_value(value)
    whole, dot, fraction = text.partition(".")
    if whole.lstrip("-").isdigit() and len(whole) > 3 and not is_long(int(whole)):
        return f"{int(whole):,}{dot}{fraction}"
    return text


class Reasons:
    """Evaluates one condition, and the lets that it reads, to explain its truth value."""

    def __init__(self, trace: Trace, condition: tree.Expr, scope: Values | None = None) -> None:
        """Within a loop, `scope` has the item too."""
        self.trace, self.condition, self.scope = trace, condition, scope or trace.values
        self._values: dict[int, Any] = {}
        self.truth: bool | None = self._evaluate(condition)

    def tests(self, wanted: bool = True) -> list[str]:
        """A sentence for each single test that made the condition come out as it did."""
        sentences, seen, definitions = [], set(), self.trace.program.definitions
        stack = [(self.condition, wanted)]
        while stack:
            node, wanted = stack.pop()
            value = self._value(node)
            named = definitions[node.name] if isinstance(node, tree.Name) else None
            if isinstance(node, tree.Not):
                stack.append((node.operands[0], not wanted))
            elif isinstance(node, tree.And | tree.Or):
                stack += [(e, wanted) for e in reversed(node.operands) if self._value(e) is value]
            elif isinstance(node, tree.Expansion):
                stack.append((node.operands[0], wanted))
            elif isinstance(node, tree.Conditional):
                *tried, result = self._cases(node)
                stack += [(result, wanted), *((e, self._value(e) is True) for e in tried[::-1])]
            elif isinstance(node, tree.Call) and node.function in ("any", "all"):
                sentences += self._quantified(node, wanted)
            elif not isinstance(named, tree.Let):
                sentences.append(self._sentence(node, wanted))
            elif (named.name, wanted) not in seen:
                seen.add((named.name, wanted))
                self._evaluate(named.expr)
                stack.append((named.expr, wanted))
        return list(dict.fromkeys(sentences))

    def workings(self) -> list[str]:
        """For a formula, a sentence for each test that chose a case, and each value used."""
        sentences, stack = [], [self.condition]
        while stack:
            node = stack.pop()
            if isinstance(node, tree.Conditional):
                *tried, result = self._cases(node)
                for test in tried:
                    sentences += Reasons(self.trace, test).tests()
                stack.append(result)
            elif node is not self.condition and _is_term(node):
                sentences.append(f"{_source(node)} is {self._state(node)}")
            elif isinstance(node, tree.Operation):
                stack += reversed(node.operands)
        return list(dict.fromkeys(sentences))

    def _cases(self, node: tree.Conditional) -> Iterator[tree.Expr]:
        """Yield the conditions that were tried, and then the result that was taken."""
        for test, result in zip(node.operands[::2], node.operands[1::2], strict=False):
            yield test
            if self._value(test) is True:
                yield result
                return
        yield node.operands[-1]

    def _quantified(self, call: tree.Call, wanted: bool) -> list[str]:
        """Name the first item that settled an `any` or an `all`, or say that none did."""
        loop, value = call.operands[0], self._value(call)
        if not isinstance(loop, tree.Comprehension):
            return [self._sentence(call, wanted)]
        source, items = _source(loop.operands[0]), self._value(loop.operands[0])
        if not items:
            return [f"{source} is {'empty' if items == () else self._state(loop.operands[0])}"]
        if value is not (call.function == "all"):
            for place, scope in scopes(loop, items, self.scope):
                if evaluate(loop.result, scope) is value:
                    tests = Reasons(self.trace, loop.result, scope).tests(wanted)
                    return [f"for {source}[{place}], {test}" for test in tests]
        kept = f" where {_source(loop.condition)}" if loop.condition else ""
        which = f"{'every' if value else 'no'} item of {source}{kept}"
        return [f"{_source(loop.result)} holds for {which} ({counted(len(items), 'item')} in all)"]

    def _evaluate(self, expr: tree.Expr) -> Any:
        def visit(node: tree.Expr, operands: list[Any]) -> Any:
            self._values[id(node)] = evaluate_node(node, operands, self.scope)
            return self._value(node)

        return tree.fold(expr, visit)

    def _value(self, node: tree.Expr) -> Any:
        return self._values[id(node)]

    def _sentence(self, node: tree.Expr, wanted: bool) -> str:
        match node:
            case tree.Literal() | tree.Missing():
                return f"the condition is {show(self._value(node))}"
            case tree.Compare():
                subject, need = self._comparison(node, wanted)
            case tree.In(operands=[subject, among]):
                inside = wanted != node.negated
                need = f"{'one' if inside else 'none'} of {self._bound(among)}"
                if isinstance(subject, tree.Literal):
                    subject, need = among, f"{'' if inside else 'no '}{self._state(subject)} in it"
            case tree.IsMissing(operands=[subject]):
                need = "to be missing" if wanted != node.negated else "a value"
            case _:  # Any other test is told by its own value.
                subject, need = node, show(wanted)
        fact = f"{_source(subject)} is {self._state(subject)}"
        return fact if need == self._state(subject) else f"{fact}, needs {need}"

    def _comparison(self, node: tree.Compare, wanted: bool) -> tuple[tree.Expr, str]:
        if len(node.operators) == 1:
            (subject, bound), (operator,) = node.operands, node.operators
            if isinstance(subject, tree.Literal):
                subject, bound, operator = bound, subject, MIRRORED[operator]
            ends = [(operator, bound)]
        else:
            low, subject, high = node.operands
            ends = [(MIRRORED[node.operators[0]], low), (node.operators[1], high)]
            if wanted and self._value(node) is False:
                ends = [end for end in ends if self._breaks(subject, *end)]
        needs = [f"{op if wanted else OPPOSITES[op]} {self._bound(bound)}" for op, bound in ends]
        return subject, (" and " if wanted else " or ").join(needs).removeprefix("= ")

    def _breaks(self, subject: tree.Expr, operator: str, bound: tree.Expr) -> bool:
        limit = self._value(bound)
        return limit is not None and not COMPARISONS[operator](self._value(subject), limit)

    def _bound(self, expr: tree.Expr) -> str:
        if isinstance(expr, tree.Literal | tree.ListOf):
            return self._state(expr)
        return f"{_source(expr)} ({self._state(expr)})"

    def _state(self, expr: tree.Expr) -> str:
        """Describe the value and, if it is missing, name the missing inputs that caused that."""
        if self._value(expr) is not None:
            return shorten(show(self._value(expr)), 120)
        fields = self.trace.program.inputs(use.name for use in tree.names_in(expr))
        gaps = [spell_name(f.name) for f in fields if self.trace.values[f.name] is None]
        gaps = gaps or self._missing_items(expr)
        return "missing" if gaps in ([], [_source(expr)]) else f"missing without {listing(gaps)}"

    def _missing_items(self, expr: tree.Expr) -> list[str]:
        """Name the first missing field, as `items[2].price`, that leaves a loop without a value."""
        for node in tree.walk(self.trace.program.resolve(expr), bodies=False):
            if isinstance(node, tree.Comprehension):
                source = node.operands[0]
                for place, scope in scopes(node, evaluate(source, self.scope) or (), self.scope):
                    if evaluate(node.result, scope) is None:
                        used = (
                            n
                            for n in tree.walk(node.result, bodies=False)
                            if isinstance(n, tree.Variable)
                        )
                        gaps = [
                            n
                            for n in used
                            if n.name == node.variable and evaluate(n, scope) is None
                        ]
                        return [
                            f"{_source(source)}[{place}]{n.text.removeprefix(n.name)}"
                            for n in gaps[:1]
                        ]
        return []


def _is_term(node: tree.Expr) -> bool:
    """Whether a formula's workings show its value, and not those of its parts."""
    if isinstance(node, tree.Call):
        return isinstance(node.operands[0], tree.Comprehension)
    return isinstance(node, tree.Name | tree.Expansion)


def _source(expr: tree.Expr) -> str:
    return shorten(print_expression(expr), 120)
