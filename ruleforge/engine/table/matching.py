"""Finds the rows of a chunk that pass each test of a decision.

Each distinct comparison is made once, whichever rules ask for it, and there are just two kinds:
`x <= t` and `x = v`. Every predicate is an exclusive or of their lines. For example `x > t` is
`x <= inf` without `x <= t`, which also leaves out the rows where `x` is missing.
"""

from collections import defaultdict
from collections.abc import Iterable
from math import inf

import numpy as np

from ruleforge.engine.predicates import Predicate, predicates_of
from ruleforge.engine.table import bitsets
from ruleforge.engine.table.bitsets import Bits, BitsetReducer
from ruleforge.engine.table.encoding import Codebook, as_number
from ruleforge.engine.table.expressions import Chunk, Values
from ruleforge.engine.table.float32 import narrow_literals
from ruleforge.engine.table.lists import Lists, unless
from ruleforge.language import tree
from ruleforge.language.numbers import just_below

# A longer list is quicker to search than to compare with item by item.
_MOST_LISTED = 64
# The comparisons of one call: enough that threads seldom wait for the GIL, and no more.
_SLAB_CELLS = 1 << 21
# The line of all rows, and the test that none passes.
_ALL = NEVER = 0


class Matcher:
    """`tests` has the numbers of the tests of each condition. No row meets a condition of None."""

    def __init__(self, conditions: Iterable[tree.Expr | None], codebook: Codebook) -> None:
        self._encode = codebook.encode
        # The number of each line, by what is compared and with what.
        self._compared: dict[tuple[str, np.ufunc], dict[float, int]] = defaultdict(dict)
        self._evaluated: dict[int, tree.Expr] = {}
        self._count = 1
        # The lines of each test.
        self._terms = [[_ALL, _ALL]]
        self._numbers: dict[Predicate, int] = {}
        # Learners give many rules the same node.
        self._by_node: dict[int, list[int]] = {}
        self.tests = [[NEVER] if c is None else self._condition(c) for c in conditions]
        self._combination = BitsetReducer(np.bitwise_xor, self._terms)
        self._comparisons = [
            (name, compare, np.array(list(lines))[:, None], np.array(list(lines.values())))
            for (name, compare), lines in self._compared.items()
        ]
        # The most lines that are held at once.
        self.height = self._count + 2 * len(self._terms)

    def passed(self, chunk: Chunk) -> Bits:
        """Return a bitset for each test, of the rows that pass it."""
        lines = bitsets.empty(self._count, chunk.size)
        bitsets.store(lines[_ALL], np.ones(chunk.size, bool))
        for number, part in self._evaluated.items():
            bitsets.store(lines[number], chunk.holds(part))
        step = max(1, _SLAB_CELLS // (chunk.size or 1))
        octets = lines.view(np.uint8)[:, : -(-chunk.size // 8)]
        narrow = chunk.values.narrow if isinstance(chunk.values, Values) else {}
        for name, compare, literals, numbers in self._comparisons:
            if name in narrow:
                column, literals = narrow[name], narrow_literals(literals, compare)
            elif isinstance(column := chunk.values[name], Lists):
                column = unless(column.missing, 0.0)  # It can only be tested for being missing.
            for start in range(0, len(numbers), step):
                masks = compare(column, literals[start : start + step])
                if masks.shape[1] != chunk.size:  # A let of literals is a scalar.
                    masks = masks.repeat(chunk.size, axis=1)
                octets[numbers[start : start + step]] = np.packbits(masks, 1, bitorder="little")
        return self._combination.of(lines)

    def _condition(self, condition: tree.Expr) -> list[int]:
        numbers: list[int] = []
        for part in tree.conjuncts(condition):
            if (known := self._by_node.get(id(part))) is None:
                known = self._by_node[id(part)] = self._part(part)
            numbers += known
        return numbers

    def _part(self, part: tree.Expr) -> list[int]:
        tests = predicates_of(part)
        if tests is None or (isinstance(part, tree.In | tree.Not) and _is_long(tests[0])):
            line = self._new_line()
            self._evaluated[line] = part
            return [self._new_test([line])]
        numbers = self._numbers
        for test in tests:
            if test not in numbers:
                numbers[test] = self._new_test(self._lines(test))
        return [numbers[test] for test in tests]

    def _lines(self, test: Predicate) -> list[int]:
        name, operator, operand = test
        if operator in ("in", "not in"):
            lines = [self._line(name, np.equal, self._encode(value)) for value in operand]
        elif operator in ("<=", ">"):
            lines = [self._line(name, np.less_equal, self._encode(operand))]
        elif operator in ("<", ">="):
            below = just_below(as_number(operand))
            lines = [self._line(name, np.less_equal, self._encode(below))]
        else:
            lines = [_ALL] if operator == "missing" else []
        if operator not in ("in", "<=", "<"):
            lines.append(self._line(name, np.less_equal, inf))
        return lines

    def _line(self, name: str, compare: np.ufunc, literal: float) -> int:
        lines = self._compared[name, compare]
        if literal not in lines:
            lines[literal] = self._new_line()
        return lines[literal]

    def _new_line(self) -> int:
        self._count += 1
        return self._count - 1

    def _new_test(self, lines: list[int]) -> int:
        self._terms.append(lines)
        return len(self._terms) - 1


def _is_long(test: Predicate) -> bool:
    return isinstance(test.operand, frozenset) and len(test.operand) > _MOST_LISTED
