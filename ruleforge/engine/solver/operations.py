"""Encodes expressions as symbols. What the solver cannot model exactly becomes a term."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, TypeVar, assert_never

from ruleforge.engine import reference
from ruleforge.engine.solver import intervals, symbols
from ruleforge.engine.solver.formulas import FALSE, TRUE, Formula, all_of, any_of
from ruleforge.engine.solver.guesses import Hints
from ruleforge.engine.solver.rule_index import RuleIndex
from ruleforge.engine.solver.space import Space
from ruleforge.engine.solver.symbols import Cases, Collected, Constant, Symbol, Total, Truth
from ruleforge.engine.solver.terms import Stage, Term
from ruleforge.engine.solver.variables import Variable
from ruleforge.language import tree
from ruleforge.language.builtins import MIRRORED
from ruleforge.language.program import Program
from ruleforge.language.types import Type, ValueType

T = TypeVar("T")

# A comparison with one of so many literals is split into a comparison with each.
_MOST_CASES = 30


class ExpressionEncoder:
    def __init__(self, space: Space, program: Program) -> None:
        self.space, self.program = space, program
        self.names: dict[str, Symbol] = {}
        self._by_node: dict[int, Symbol] = {}

    def variable(self, name: str) -> Variable:
        return self.space.input(name, self.program.types[name])

    def inputs(self, names: Sequence[str]) -> list[Variable]:
        return [*map(self.variable, self.program.input_names(names))]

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

    def _intern(self, key: Any, make: Callable[[], T]) -> T:
        if key not in self.space.symbols:
            self.space.symbols[key] = make()
        found: T = self.space.symbols[key]
        return found

    def _named(self, name: str) -> Symbol:
        if name in self.program.field_names:
            self.space.use(self.variable(name))
        elif not isinstance(self.program.definitions[name], tree.Let):
            self.space.is_layered = True
        return self.names[name]

    def _visit(self, node: tree.Expr, operands: list[Symbol]) -> Symbol:
        symbol: Symbol
        if isinstance(node, tree.Name):
            symbol = self._named(node.name)
        elif isinstance(node, tree.Literal):
            symbol = self.space.constant(node.value)
        elif isinstance(node, tree.ListOf):
            symbol = self.space.constant(node.values)
        elif isinstance(node, tree.Missing | tree.Variable):  # `fold` reaches no Variable.
            symbol = self.space.constant(None)
        elif isinstance(node, tree.Expansion):
            symbol = operands[0]
        elif isinstance(node, tree.Comprehension):
            symbol = self._loop(node, operands[0])
        elif len(values := [o.value for o in operands if isinstance(o, Constant)]) == len(operands):
            symbol = self.space.constant(reference.evaluate_node(node, values, {}))
        else:
            key = (*tree.details(node), *operands)
            symbol = self._intern(key, lambda: self._operation(node, operands))
        self._by_node[id(node)] = symbol
        return symbol

    def _operation(
        self,
        node: tree.Condition | tree.Calculation | tree.ListExpr | tree.Conditional,
        operands: list[Symbol],
    ) -> Symbol:
        stages: list[Stage] = [(partial(intervals.evaluate, node), operands)]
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
                present = symbols.present(self.space, operands[0])
                return Truth(present, ~present) if node.negated else Truth(~present, present)
            case tree.Conditional():
                conditions = [self.truth(condition).true for condition in node.operands[:-1:2]]
                return self._first(conditions, [*operands[1::2], operands[-1]])
            case tree.Call(function="coalesce"):
                return self._first(
                    [symbols.present(self.space, o) for o in operands[:-1]], operands
                )
            case tree.Call(function="length") if isinstance(operands[0], Collected):
                return Total([(counted, 1.0) for counted, _ in operands[0].items])
            case tree.In() if found := self._among(node, *operands):
                return symbols.negated(found) if node.negated else found
            case tree.Arithmetic():
                steps = zip(node.operators, operands[1:], strict=True)
                stages = [(partial(intervals.calculate, o), [s]) for o, s in steps]
                stages[0] = (stages[0][0], operands[:2])
            case tree.In() | tree.Call() | tree.Negate() | tree.ListExpr():
                pass
            case _:
                assert_never(node)
        return self._term(self.program.type_of(node), [node], stages, tree.details(node))

    def _first(self, conditions: Sequence[Formula], results: Sequence[Symbol]) -> Symbol:
        """Return the symbol for the result of the first true condition, or else the last one."""
        index, masks = RuleIndex(self.space.variables, conditions), defaultdict[Symbol, int](int)
        for place, result in enumerate(results):
            masks[result] |= 1 << place
        return Cases([*masks], lambda some: index.first_match_in(sum(masks[r] for r in some)))

    def _among(self, node: tree.In, subject: Symbol, items: Symbol) -> Truth | None:
        """Return the truth of `subject in items`, or None if the items are not known."""
        test = partial(symbols.test, self.space, subject)

        def among(values: tuple[Any, ...] | None) -> Truth:
            if not values:
                return Truth(FALSE, FALSE if values is None else TRUE)
            found = test("in", *(value for value in values if value is not None))
            return Truth(found.true, FALSE) if None in values else found

        if isinstance(items, Constant):
            return among(items.value)
        if isinstance(items, Collected):
            equal = [(counted, test("=", value)) for counted, value in items.items]
            inside = any_of(counted & truth.true for counted, truth in equal)
            return Truth(inside, all_of(~counted | truth.false for counted, truth in equal))
        written = self.program.resolve(node.operands[1])
        while isinstance(written, tree.Expansion):
            written = self.program.resolve(written.operands[0])
        if isinstance(written, tree.ListExpr):
            return symbols.either(
                [self._compare("=", node.operands[0], e) for e in written.operands]
            )
        return _by_cases(items, among)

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
        for one, way, other in ((a, operator, b), (b, MIRRORED[operator], a)):
            if found := _by_cases(other, partial(symbols.test, self.space, one, way)):
                return found
        # Their difference is one variable, so that `a < b` and `b <= a` exclude each other.
        make = partial(self._term, Type.NUMBER, [left, right], [(intervals.difference, [a, b])])
        return symbols.test(self.space, self._intern(("between", a, b), make), operator, 0.0)

    def _loop(self, node: tree.Comprehension, items: Symbol) -> Symbol:
        """Return a term, which is the same one for all loops that differ only in their names."""
        names = [use.name for part in node.body for use in tree.names_in(part)]
        operands = [items, *map(self._named, names)]
        estimate = partial(intervals.loop, node, names)
        if len(values := [o.value for o in operands if isinstance(o, Constant)]) == len(operands):
            return self.space.constant(estimate(*values))
        shape = _shape(node, ())
        make = partial(
            self._term, self.program.type_of(node), [node], [(estimate, operands)], shape
        )
        return self._intern((shape, *operands), make)

    def _term(
        self,
        kind: ValueType,
        exprs: list[tree.Expr],
        stages: Sequence[Stage],
        shape: Hashable = None,
        is_estimable: bool = True,
    ) -> Variable:
        """Return a new variable for an expression, or for the difference of two."""
        term = Term(stages, is_estimable, shape, Hints(self.program, exprs), self.inputs)
        return self.space.add(kind, term=term)


def _by_cases(symbol: Symbol, test: Callable[[Any], Truth]) -> Truth | None:
    """Return the truth of a test of the symbol's value, if that is one of a few literals."""
    if not isinstance(symbol, Cases) or len(symbol.results) > _MOST_CASES:
        return None
    literals = [result for result in symbol.results if isinstance(result, Constant)]
    if len(literals) < len(symbol.results):
        return None
    ways = [(symbol.where([literal]), test(literal.value)) for literal in literals]
    return Truth(any_of(w & t.true for w, t in ways), any_of(w & t.false for w, t in ways))


def _shape(loop: tree.Comprehension, around: tuple[str, ...]) -> Hashable:
    """Return a loop's body without its names, and with its variables as De Bruijn indices."""
    scope, parts = (loop.variable, *around), list[Hashable]([len(loop.body)])
    for node in (node for part in loop.body for node in tree.walk(part, bodies=False)):
        if isinstance(node, tree.Comprehension):
            parts.append(_shape(node, scope))
        elif isinstance(node, tree.Variable):
            parts.append((tree.Variable, scope.index(node.name), node.member))
        elif not isinstance(node, tree.Expansion):
            parts.append(tree.Name if isinstance(node, tree.Name) else tree.details(node))
    return tuple(parts)
