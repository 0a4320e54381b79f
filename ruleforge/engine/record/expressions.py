"""Writes expressions as Python source for the record path.

No text of the user's enters the source: every name is generated, and every constant is passed
as an object. A missing value is None, except that a number input holds NaN, which fails a
comparison by itself.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, assert_never

from ruleforge.engine.record.loops import STARTS, Gatherer
from ruleforge.language import arithmetic, tree
from ruleforge.language.builtins import FUNCTIONS, OPPOSITES, is_among

# Python's parser refuses deep parentheses, so deeper conditions go through a variable.
_MOST_NESTED = 20


class Test(NamedTuple):
    """A condition as two Python tests. Neither holds when it is missing."""

    true: str
    false: str
    depth: int = 0


class Loop(NamedTuple):
    """A comprehension that is not yet written, so that `any` and the like need make no list."""

    node: tree.Comprehension
    source: str


# A value is the name of the variable or constant that holds it.
Code = str | Test | Loop
# The variable that holds a loop's item, or those that hold its fields.
Item = str | dict[str, str]


class Writer:
    """The body of one function. No expression can fail, so any part may be computed early."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.depth = 1
        self._named = 0
        self.constants: dict[str, Any] = {}
        # The variable of each input, let and decision.
        self.variables: dict[str, str] = {}
        self.number_inputs: set[str] = set()
        # By their identity, the results of the loops that ran as their list was read.
        self.gathered: dict[int, str] = {}
        self._items: dict[str, Item] = {}

    def line(self, text: str) -> None:
        self.lines.append(" " * self.depth + text)

    def constant(self, value: object) -> str:
        name = f"c{len(self.constants)}"
        self.constants[name] = value
        return name

    @contextmanager
    def nested(self, head: str) -> Iterator[None]:
        self.line(head)
        self.depth += 1
        yield
        self.depth -= 1

    def call(self, function: Callable[..., Any], *arguments: str) -> str:
        return f"{self.constant(function)}({', '.join(arguments)})"

    def variable(self) -> str:
        self._named += 1
        return f"v{self._named}"

    def assign(self, code: str) -> str:
        name = self.variable()
        self.line(f"{name} = {code}")
        return name

    def value(self, expr: tree.Expr) -> str:
        return self.or_none(self._as_value(tree.fold(expr, self._visit)))

    def present(self, name: str) -> str:
        return f"{name} == {name}" if name in self.number_inputs else f"{name} is not None"

    def or_none(self, name: str) -> str:
        if name in self.number_inputs:
            return self.assign(f"{name} if {self.present(name)} else None")
        return name

    def condition(self, expr: tree.Expr) -> str:
        return self.test(expr).true

    def test(self, expr: tree.Expr) -> Test:
        return _as_test(tree.fold(expr, self._visit))

    def _as_value(self, code: Code) -> str:
        if isinstance(code, str):
            return code
        if isinstance(code, Loop):
            return self._loop(code, "list")
        return self.assign(f"True if {code.true} else False if {code.false} else None")

    def if_present(self, operands: list[str], code: str, absent: str = "") -> str:
        """Guard `code` against missing operands: as a test or, given `absent`, as a value."""
        guards = [self.present(name) for name in operands if name not in self.constants]
        if absent and guards:
            return f"{code} if {' and '.join(guards)} else {absent}"
        return " and ".join([*guards, code])

    def _test(self, operands: list[str], operator: str) -> Test:
        opposite = OPPOSITES[operator]
        return Test(self._comparison(operands, operator), self._comparison(operands, opposite))

    def _comparison(self, operands: list[str], operator: str) -> str:
        a, b = unsafe = operands
        if operator in ("=", "in") and b in self.constants:
            unsafe = []
        elif operator not in ("!=", "not in"):
            unsafe = [name for name in operands if name not in self.number_inputs]
        return self.if_present(unsafe, f"{a} {'==' if operator == '=' else operator} {b}")

    def strictly(self, function: Callable[..., Any], operands: list[str]) -> str:
        """Call a function, unless an operand is missing."""
        call = self.call(function, *operands)
        return self.assign(self.if_present(operands, call, absent="None"))

    def _all(self, tests: list[Test]) -> Test:
        depth = 1 + max(test.depth for test in tests)
        true = " and ".join(f"({test.true})" for test in tests)
        test = Test(true, " or ".join(f"({test.false})" for test in tests), depth)
        return test if depth < _MOST_NESTED else _as_test(self._as_value(test))

    @contextmanager
    def binding(self, variable: str, item: Item) -> Iterator[None]:
        outer, self._items = self._items, self._items | {variable: item}
        yield
        self._items = outer

    def _loop(self, loop: Loop, gives: str) -> str:
        if id(loop.node) in self.gathered:
            return self.gathered[id(loop.node)]
        gatherer, item = Gatherer(self, loop.node, gives), self.variable()
        with self.nested(f"if {self.present(loop.source)}:"):
            gatherer.start()
            with self.nested(f"for {item} in {loop.source}:"):
                gatherer.step(item, alone=True)
            gatherer.finish()
        return gatherer.result

    def _conditional(self, parts: list[Code]) -> str:
        """The last case is tried first, since Python cannot compile a very long `elif`."""
        results = [self.or_none(self._as_value(part)) for part in (*parts[1::2], parts[-1])]
        result = self.assign(results[-1])
        for test, value in reversed(list(zip(parts[:-1:2], results, strict=False))):
            self.line(f"if {_as_test(test).true}: {result} = {value}")
        return result

    def _visit(self, node: tree.Expr, parts: list[Code]) -> Code:
        match node:
            case tree.Literal():
                return self.constant(node.value)
            case tree.ListOf():
                return self.constant(node.values)
            case tree.Name():
                return self.variables[node.name]
            case tree.And():
                return self._all([_as_test(part) for part in parts])
            case tree.Or():
                return _negate(self._all([_negate(part) for part in parts]))
            case tree.Not():
                return _negate(parts[0])
            case tree.Missing():
                return self.assign("None")
            case tree.Variable():
                item = self._items[node.name]
                if isinstance(item, dict):
                    return item[node.member]
                member = f"{item} and {item}[{self.constant(node.member)}]"
                return self.assign(member) if node.member else item
            case tree.Conditional():
                return self._conditional(parts)
            case tree.Expansion():
                return parts[0]
            case tree.Call() if isinstance(parts[0], Loop) and node.function in STARTS:
                return self._loop(parts[0], node.function)
        operands = [self._as_value(part) for part in parts]
        match node:
            case tree.Compare():
                pairs = enumerate(node.operators)
                return self._all([self._test(operands[i : i + 2], o) for i, o in pairs])
            case tree.In():
                value, among = operands
                if among in self.constants:
                    test = self._test(
                        [value, self.constant(frozenset(self.constants[among]))], "in"
                    )
                else:
                    found = self.call(is_among, self.or_none(value), among)
                    test = _as_test(self.assign(self.if_present([among], found, absent="None")))
                return _negate(test) if node.negated else test
            case tree.IsMissing():
                test = Test(f"not {self.present(operands[0])}", self.present(operands[0]))
                return _negate(test) if node.negated else test
            case tree.Negate():
                return self.strictly(arithmetic.negate, operands)
            case tree.Arithmetic():
                result = operands[0]
                for operator, operand in zip(node.operators, operands[1:], strict=True):
                    result = self.strictly(arithmetic.OPERATORS[operator], [result, operand])
                return result
            case tree.Call():
                builtin = FUNCTIONS[node.function]
                if builtin.takes_missing:
                    return self.assign(self.call(builtin.scalar, *map(self.or_none, operands)))
                return self.strictly(builtin.scalar, operands)
            case tree.ListExpr():
                return self.assign(f"({''.join(f'{self.or_none(item)}, ' for item in operands)})")
            case tree.Comprehension():
                return Loop(node, operands[0])
            case _:
                assert_never(node)


def _as_test(code: Code) -> Test:
    assert not isinstance(code, Loop)
    return code if isinstance(code, Test) else Test(f"{code} is True", f"{code} is False")


def _negate(code: Code) -> Test:
    true, false, depth = _as_test(code)
    return Test(false, true, depth)
