"""Encodes a checked ruleset for the search: expressions as symbols, blocks as formulas."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, TypeVar, assert_never

from ruleforge.engine import reference
from ruleforge.engine.solver import intervals, symbols
from ruleforge.engine.solver.formulas import TRUE, Formula, InCells, all_of, any_of
from ruleforge.engine.solver.space import Space
from ruleforge.engine.solver.strategies import BlockEncoding, Entry, number
from ruleforge.engine.solver.symbols import Cases, Collected, Constant, Symbol, Total, Truth
from ruleforge.engine.solver.terms import Evaluator, Stage, Term
from ruleforge.engine.solver.variables import Variable
from ruleforge.language import tree
from ruleforge.language.builtins import MIRRORED
from ruleforge.language.number_flow import calculated_inputs
from ruleforge.language.numbers import is_long
from ruleforge.language.program import Program
from ruleforge.language.types import Type, scalar_type, type_of

T = TypeVar("T")


class Encoder:
    def __init__(self, space: Space, program: Program, targets: Sequence[str]) -> None:
        self.space, self.program = space, program
        self.names: dict[str, Symbol] = {}
        self.blocks: dict[str, BlockEncoding] = {}
        # By decision and group.
        self.groups: dict[tuple[str, str], BlockEncoding] = {}
        # By name, formulas for: it raises no error, it is present, and it has a declared value.
        self._accepted: dict[str, Formula] = {}
        self._present: dict[str, Formula] = {}
        self._listed: dict[str, Formula] = {}
        self._by_node: dict[int, Symbol] = {}
        self._evaluator = Evaluator(program, space.budget)
        for field in program.inputs(targets):
            self._input(field)
        for step in program.steps(targets):
            if isinstance(step, tree.Decision):
                self._decision(step)
                continue
            self.names[step.name] = self.symbol(step.expr)
            if step.has("required"):
                self._accepted[step.name] = symbols.present(space, self.names[step.name])

    def accepted(self, decision: str) -> Formula:
        """Return a formula for the records that raise no error before the decision's rules run."""
        parts = list(self._guards[decision])
        if self._has_long_literals:
            for name in sorted(calculated_inputs(self.program, [decision])):
                variable = self.space.input(name, Type.NUMBER)
                parts.append(InCells(variable, variable.float_cells))
        read = self.program.input_names([decision]) if self._retyped else ()
        return all_of([*parts, *(~self.space.present(v) for v in self._retyped if v.name in read)])

    @cached_property
    def _guards(self) -> dict[str, dict[Formula, None]]:
        """By name, the formulas that a record must meet for no dependency to raise an error."""
        guards: dict[str, dict[Formula, None]] = {}
        for name in self.names:  # Each comes after those that it reads.
            own = guards[name] = {}
            for read in self.program.reads.get(name, ()):
                encoding = self.blocks.get(read)
                own |= guards[read]
                own[~encoding.conflict if encoding else self._accepted.get(read, TRUE)] = None
        return guards

    @cached_property
    def _retyped(self) -> list[Variable]:
        """The input variables to which another ruleset in the space gives a different type."""
        types = self.program.types
        return [v for v in self.space.inputs if types.get(v.name, v.type) is not v.type]

    @cached_property
    def _has_long_literals(self) -> bool:
        """Whether a cell may hold only long integers, which arithmetic would refuse."""
        numbers = (v for v in self.space.inputs if v.type is Type.NUMBER)
        return any(is_long(literal) for variable in numbers for literal in variable.literals)

    def inputs(self, names: Sequence[str]) -> list[Variable]:
        fields = self.program.input_names(names)
        return [self.space.input(name, self.program.scalar_types[name]) for name in fields]

    def preferences(self, names: Sequence[str]) -> list[Formula]:
        """Return soft constraints for examples, best first: declared values, then any values."""
        inputs = self.inputs(names)
        return [all_of(map(self.natural, inputs)), all_of(self._present[v.name] for v in inputs)]

    def natural(self, variable: Variable) -> Formula:
        return self._listed.get(variable.name) or self._present[variable.name]

    def symbol(self, expr: tree.Expr) -> Symbol:
        return self._by_node.get(id(expr)) or tree.fold(expr, self._visit)

    def truth(self, expr: tree.Expr) -> Truth:
        if isinstance(symbol := self.symbol(expr), Truth):
            return symbol
        return self._intern(("truth", symbol), lambda: symbols.test(self.space, symbol, "=", True))

    def comparisons(self, node: tree.Compare) -> list[Truth]:
        """Return the truth of each operator of a comparison or a range."""
        sides = zip(node.operators, node.operands, node.operands[1:], strict=False)
        return [self._compare(*side) for side in sides]

    def encode_block(self, decision: tree.Decision, block: tree.Block) -> BlockEncoding:
        entries: list[Entry] = []
        for member in block.members:
            if isinstance(member, tree.Rule):
                tests = self.program.specificity(member) * (block.strategy.by_specificity)
                entries.append(self._entry(member, self.truth(member.condition).true, tests))
                continue
            inner = self.encode_block(decision, member)
            self.groups.setdefault((decision.name, member.name), inner)
            alike = self._intern(_signature(inner), object)
            for entry in (e for e in inner.in_file_order if e.branch):
                fires = self._intern((alike, entry.name), partial(inner.decides, entry))
                confidence = member.number("confidence", entry.confidence or 0.0)
                name = f"{member.name}.{entry.name}"
                entries.append(
                    replace(entry, name=name, member=member, fires=fires, confidence=confidence)
                )
        default = Entry("", None, None, TRUE, self._constant(None), frozenset(), None)
        if block.otherwise:
            default = self._entry(block.otherwise, TRUE, 0)
        declared = tuple(literal.value for literal in decision.values)
        ranking = self.program.ranking(block)
        return BlockEncoding(self.space.variables, block, ranking, declared, entries, default)

    def _entry(self, branch: tree.Branch, fires: Formula, tests: int) -> Entry:
        extras = frozenset((extra.name, self.symbol(extra.expr)) for extra in branch.extras)
        member = branch if isinstance(branch, tree.Rule) else None
        result = self.symbol(branch.result)
        entry = Entry(branch.name, branch, member, fires, result, extras, branch.confidence, tests)
        let = branch.confidence_name
        return replace(entry, computed_confidence=self.symbol(let)) if let else entry

    def _input(self, field: tree.Input) -> None:
        variable = self.space.input(field.name, self.program.scalar_types[field.name])
        marks = self.program.missing_marks.get(field.name, ())
        own = frozenset(mark for mark in marks if type_of(mark) is variable.type)
        present = self._present[field.name] = self.space.test(variable, "not in", *own)
        marked = symbols.choice(present, variable, self._constant(None))
        self.names[field.name] = self._intern((variable, own), lambda: marked) if own else variable
        accepted = present if field.has("required") else TRUE
        if field.values:
            listed = self.space.test(variable, "in", *(literal.value for literal in field.values))
            self._listed[field.name] = listed & present if own else listed
            accepted &= listed | ~present if field.has("closed") else TRUE
        self._accepted[field.name] = accepted

    def _decision(self, decision: tree.Decision) -> None:
        encoding = self.blocks[decision.name] = self.encode_block(decision, decision)
        strategy = decision.strategy

        def meaning() -> Symbol:
            if encoding.has_winner:
                return Cases(list(encoding.by_result), encoding.gives)
            entries = [entry for entry in encoding.entries if entry.branch]
            if strategy.aggregates and encoding.literal and None not in map(number, entries):
                items = [(encoding.counted(entry), number(entry)) for entry in entries]
                if strategy.collects:
                    return Collected(items)
                if all(abs(amount) < 2**32 and amount.is_integer() for _, amount in items):
                    return Total(items)
            if strategy.collects:  # An opaque list is only tested for being missing.
                length = tree.Call((tree.Name(decision.name),), "length")
                return self._term(Type.NUMBER, [length])
            kind = self.program.scalar_types[decision.name]
            stages = self._additions(encoding) if strategy.adds else []
            return self._term(kind, [tree.Name(decision.name)], stages)

        self.names[decision.name] = self._intern(("value", _signature(encoding)), meaning)

    def _additions(self, encoding: BlockEncoding) -> list[Stage]:
        """Return the stages of a `sum`, which adds the results that count in file order."""
        skipped = self._constant(())

        def add(total: Any, amount: Any) -> Any:
            return total if amount == () else intervals.calculate("+", total, amount)

        def instead(total: Any, default: Any) -> Any:
            return total if default == () else default

        stages: list[Stage] = [(float, [self._constant(0.0)])]
        for entry in (e for e in encoding.in_file_order if e.branch):
            amount = symbols.choice(encoding.counted(entry), entry.result, skipped)
            stages.append((add if entry.member else instead, [amount]))
        return stages

    def _intern(self, key: Any, make: Callable[[], T]) -> T:
        if key not in self.space.symbols:
            self.space.symbols[key] = make()
        found: T = self.space.symbols[key]
        return found

    def _constant(self, value: Any) -> Constant:
        first = value[0] if isinstance(value, tuple) and value else value
        is_bool = type(first) is bool  # This keeps `true` apart from `1`.
        return self._intern((is_bool, value), lambda: Constant(value))

    def _visit(self, node: tree.Expr, operands: list[Symbol]) -> Symbol:
        if isinstance(node, tree.Name):
            symbol = self.names[node.name]
            if node.name in self.program.field_names:
                self.space.use(self.space.input(node.name, self.program.scalar_types[node.name]))
            self.space.is_layered |= node.name in self.blocks
        elif isinstance(node, tree.Literal):
            symbol = self._constant(node.value)
        elif isinstance(node, tree.ListOf):
            symbol = self._constant(node.values)
        elif len(values := [o.value for o in operands if isinstance(o, Constant)]) == len(operands):
            symbol = self._constant(reference.evaluate_node(node, values, {}))
        else:
            key = (*tree.details(node), *operands)
            symbol = self._intern(key, lambda: self._operation(node, operands))
        self._by_node[id(node)] = symbol
        return symbol

    def _operation(
        self,
        node: tree.Condition | tree.Negate | tree.Arithmetic | tree.Call,
        operands: list[Symbol],
    ) -> Symbol:
        """Encode an operation. One that the solver cannot model becomes an opaque term."""
        subject, last = operands[0], operands[-1]
        match node:
            case tree.Compare():
                return symbols.both(self.comparisons(node))
            case tree.And():
                return symbols.both([self.truth(operand) for operand in node.operands])
            case tree.Or():
                return symbols.either([self.truth(operand) for operand in node.operands])
            case tree.Not():
                return symbols.negated(self.truth(node.operands[0]))
            case tree.IsMissing():
                present = symbols.present(self.space, subject)
                return Truth(present, ~present) if node.negated else Truth(~present, present)
            case tree.In() if isinstance(last, Constant):
                operator = "not in" if node.negated else "in"
                return symbols.test(self.space, subject, operator, *last.value)
            case tree.In() if isinstance(last, Collected):
                equal = (f & symbols.test(self.space, subject, "=", v).true for f, v in last.items)
                inside = any_of(equal)
                found = Truth(inside, symbols.present(self.space, subject) & ~inside)
                return symbols.negated(found) if node.negated else found
            case tree.Call(function="length") if isinstance(subject, Collected):
                return Total([(counted, 1.0) for counted, _ in subject.items])
            case tree.Arithmetic():
                steps = zip(node.operators, operands[1:], strict=True)
                stages: list[Stage] = [(partial(intervals.calculate, o), [s]) for o, s in steps]
                stages[0] = (stages[0][0], operands[:2])
                return self._term(scalar_type(self.program.type_of(node)), [node], stages)
            case tree.In() | tree.Call() | tree.Negate():
                stages = [(partial(intervals.evaluate, node), operands)]
                return self._term(scalar_type(self.program.type_of(node)), [node], stages)
            case _:
                assert_never(node)

    def _compare(self, operator: str, left: tree.Expr, right: tree.Expr) -> Truth:
        a, b = self.symbol(left), self.symbol(right)
        if isinstance(b, Constant):
            return symbols.test(self.space, a, operator, b.value)
        if isinstance(a, Constant) or (("between", b, a) in self.space.symbols and a is not b):
            return self._compare(MIRRORED[operator], right, left)
        if self.program.type_of(left) is Type.BOOL:
            x, y = self.truth(left), self.truth(right)
            same = Truth(x.true & y.true | x.false & y.false, x.true & y.false | x.false & y.true)
            return same if operator == "=" else symbols.negated(same)
        # Their difference is one variable, so that `a < b` and `b <= a` exclude each other.
        make = partial(self._term, Type.NUMBER, [left, right], [(intervals.difference, [a, b])])
        difference = self._intern(("between", a, b), make)
        return symbols.test(self.space, difference, operator, 0.0)

    def _term(self, kind: Type, exprs: list[tree.Expr], stages: Sequence[Stage] = ()) -> Variable:
        """Return a new variable for an expression, or for the difference of two."""
        return self.space.add(kind, term=Term(self._evaluator, tuple(exprs), self.inputs, stages))


def _signature(encoding: BlockEncoding) -> Hashable:
    """Return a key that is equal for structurally equal blocks."""
    entries = encoding.in_file_order
    parts = [
        (e.name, e.fires, e.answer, e.priority, e.score, e.confidence, e.tests) for e in entries
    ]
    return encoding.strategy, encoding.declared, *parts
