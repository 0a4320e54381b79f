"""Builds SQL expressions, and moves parts of them into columns that a later step reads.

A part gets a column when it is used twice, or when a database's parser would find it too deep.
One that reads the item of a loop becomes a local of that loop instead.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import partial

from ruleforge.exporters.sql.dialects import Dialect
from ruleforge.language.spelling import UniqueNames

# Stands for a line break until the query is laid out. A name may hold a real one, but never this.
BREAK = "\0"
# Sets our columns apart from the table's.
PREFIX = "_rf_"

_DEEPEST = 8
# The operands in one run of an operator, or in one call.
_LONGEST_RUN = 100
_WIDTH = 80
_OPERAND = re.compile(r"\b_(\d)\b")
_ENCLOSED = re.compile(r"(?:^|[(\[]|, )_\d(?=$|[)\],]| AS )")


class Binding(IntEnum):
    OR = 1
    AND = 2
    NOT = 3
    TEST = 4
    SUM = 5
    PRODUCT = 6
    SIGN = 7
    ATOM = 8


@dataclass(frozen=True)
class Term:
    text: str
    binding: int = Binding.ATOM
    # It is 0 for a column or a literal.
    depth: int = 0
    # The columns of ours that it reads, and the variables and locals of loops.
    reads: frozenset[str] = frozenset()
    # For a number that may be too long for a double: its integer value if so, and else NULL.
    exact: "Term | None" = None
    items: "Items | None" = field(default=None, compare=False)

    @property
    def double(self) -> "Term":
        """The term without `exact`."""
        return replace(self, exact=None)


@dataclass(frozen=True)
class Items:
    """What a list may hold, where the rules spell that out."""

    # Each value, after the test of whether it is in the list.
    entries: Sequence[tuple[Term, Term]]
    # The test that the list is not missing.
    known: Term


@dataclass
class Loop:
    variable: str
    # Each comes after those that it reads.
    locals: dict[str, Term] = field(default_factory=dict)

    @property
    def names(self) -> set[str]:
        return {self.variable, *self.locals}

    def needed(self, terms: Iterable[Term]) -> dict[str, Term]:
        return needed_by(terms, self.locals)

    def local(self, term: Term, stem: str) -> Term:
        same = (name for name, known in self.locals.items() if known.text == term.text)
        name = next(same, f"{self.variable}_{stem}{len(self.locals) + 1}")
        self.locals[name] = term
        return Term(name, reads=frozenset({name}))


def needed_by(terms: Iterable[Term], named: Mapping[str, Term]) -> dict[str, Term]:
    """Return those of the named terms that the others read, directly or not, in their order."""
    needed = {name for term in terms for name in term.reads}
    for name, term in reversed(list(named.items())):
        if name in needed:
            needed |= term.reads
    return {name: term for name, term in named.items() if name in needed}


NULL = Term("NULL")


def indent(text: str) -> str:
    return text.replace(BREAK, f"{BREAK}  ")


def over(parts: Sequence[Term], text: str, binding: int = Binding.ATOM, levels: int = 1) -> Term:
    depth = levels + max((part.depth for part in parts), default=0)
    return Term(text, binding, depth, frozenset().union(*(part.reads for part in parts)))


def _stem(label: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", label.lower()).strip("_")[:40]


def _runs(terms: Sequence[Term]) -> list[Sequence[Term]]:
    return [terms[at : at + _LONGEST_RUN] for at in range(0, len(terms), _LONGEST_RUN)]


def _wrapped(words: Sequence[str]) -> str:
    """On one line if they fit, and else a line for each."""
    line = " ".join(words)
    return line if len(line) <= _WIDTH or len(words) < 3 else indent(BREAK.join(words))


def _listed(terms: Sequence[Term]) -> str:
    return _wrapped([f"{term.text}," for term in terms[:-1]] + [terms[-1].text])


class Builder:
    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self.false, self.true = map(Term, dialect.truths)
        # Each comes after those that it reads.
        self.columns: dict[str, Term] = {}
        self._known: dict[str, Term] = {}
        self._names = UniqueNames()
        self.loops: list[Loop] = []

    @contextmanager
    def loop(self, label: str) -> Iterator[Loop]:
        """Within this, terms may read the loop's variable, which is named after the label."""
        stem = _stem(label)[:12].lstrip("0123456789_") or "item"
        self.loops.append(Loop(f"{stem}_{len(self.loops) + 1}"))
        yield self.loops[-1]
        self.loops.pop()

    def column(self, term: Term, label: str) -> Term:
        """The term as a column, which is named after the label."""
        for loop in reversed(self.loops):
            if term.reads & loop.names:
                held = loop.local(term, _stem(label)[:20]) if term.depth else term.double
                return replace(held, items=term.items)
        if term.text not in self._known:
            name = self._names.fresh(PREFIX + _stem(label))
            self.columns[name] = term
            self._known[term.text] = Term(name, reads=frozenset({name}))
        return replace(self._known[term.text], items=term.items)

    def shared(self, term: Term, label: str = "part") -> Term:
        """Return the term as a column, unless it is already cheap to repeat."""
        return self.column(term, label) if term.depth else term

    def operand(self, term: Term, binding: int = 0) -> Term:
        """The term in parentheses if it binds less tightly, or as a column if it is too deep."""
        if term.depth >= _DEEPEST:
            return self.column(term, "part")
        if term.binding < binding:
            return Term(f"({term.text})", Binding.ATOM, term.depth, term.reads)
        return term

    def fill(self, name: str, *operands: Term) -> Term:
        """Fill in the dialect's template of that name. An operand used twice becomes a column."""
        text, parts = self.dialect.template(name), []
        if text == "_0":
            return operands[0]
        enclosed = "".join(_ENCLOSED.findall(text))
        for number, operand in enumerate(operands):
            uses = text.count(f"_{number}")
            binding = 0 if enclosed.count(f"_{number}") == uses else Binding.ATOM
            parts.append(self.operand(self.shared(operand) if uses > 1 else operand, binding))
        filled = _OPERAND.sub(lambda found: parts[int(found[1])].text, text.replace("\n", BREAK))
        binding = Binding.TEST if self.dialect.is_operation(name) else Binding.ATOM
        return over(parts, filled, binding, min(text.count("("), 2) or 1)

    def fill_scoped(self, text: str, *operands: Term) -> Term:
        """Fill in SQL that binds its own names. Operands stay inline, as they may read those."""
        lines = text.replace("\n", BREAK)
        filled = _OPERAND.sub(lambda found: indent(operands[int(found[1])].text), lines)
        return over(operands, filled, levels=self.dialect.template_levels)

    def array(self, items: Sequence[Term]) -> Term:
        parts = [self.operand(item) for item in items]
        return self.fill("array", over(parts, _listed(parts), levels=0))

    def call(self, function: str, operands: Sequence[Term]) -> Term:
        """Call an associative function, in nested groups if there are too many operands."""
        if len(operands) > _LONGEST_RUN:
            operands = [self.call(function, run) for run in _runs(operands)]
            return self.call(function, operands)
        if len(operands) == 1:
            return operands[0]
        parts = [self.operand(operand) for operand in operands]
        return over(parts, f"{function}({_listed(parts)})")

    def extreme(self, function: str, numbers: Sequence[Term]) -> Term:
        """`min` or `max`. The databases differ on what it gives for a NULL."""
        return self.call(self.dialect.extremes[function == "max"], numbers)

    def chain(self, first: Term, rest: Iterable[tuple[str, Term]], binding: Binding) -> Term:
        """Operators of one binding, worked from left to right."""
        rest = list(rest)
        for start in range(0, len(rest), _LONGEST_RUN):
            operators, operands = zip(*rest[start : start + _LONGEST_RUN], strict=True)
            parts = [self.operand(first, binding)]
            parts += [self.operand(operand, binding + 1) for operand in operands]
            words = [parts[0].text, *map("{} {}".format, operators, (p.text for p in parts[1:]))]
            first = over(parts, _wrapped(words), binding, 1 + len(words) // 10)
        return first

    def join(self, operator: str, operands: Sequence[Term], binding: Binding) -> Term:
        """Join with an associative operator, in nested groups if there are too many operands."""
        while len(operands) > _LONGEST_RUN:
            operands = [*map(partial(self.join, operator, binding=binding), _runs(operands))]
        return self.chain(operands[0], ((operator, term) for term in operands[1:]), binding)

    def add(self, operands: Sequence[Term]) -> Term:
        return self.chain(operands[0], (("+", term) for term in operands[1:]), Binding.SUM)

    def all(self, *truths: Term) -> Term:
        return self.join("AND", [t for t in truths if t != self.true] or [self.true], Binding.AND)

    def any(self, *truths: Term) -> Term:
        return self.join("OR", [t for t in truths if t != self.false] or [self.false], Binding.OR)

    def compare(self, left: Term, operator: str, right: Term) -> Term:
        parts = [self.operand(side, Binding.SUM) for side in (left, right)]
        return over(parts, f"{parts[0].text} {operator} {parts[1].text}", Binding.TEST)

    def among(self, value: Term, items: Sequence[Term]) -> Term:
        listed = ", ".join(item.text for item in items)
        if self.dialect.name == "duckdb" and len(items) > 5:
            # It would make a join of each long IN, which is slow and shuffles the rows.
            value = self.operand(value)
            return over([value, *items], f"LIST_CONTAINS([{listed}], {value.text})")
        return self.compare(value, "IN", over(items, f"({listed})", levels=0))

    def is_null(self, term: Term, negated: bool = False) -> Term:
        return self.compare(term, "IS NOT" if negated else "IS", NULL)

    def negation(self, truth: Term) -> Term:
        truth = self.operand(truth, Binding.ATOM)
        return over([truth], f"NOT {truth.text}", Binding.NOT)

    def negative(self, number: Term) -> Term:
        number = self.operand(number, Binding.ATOM)  # Two minus signs would start a comment.
        return over([number], f"-{number.text}", Binding.SIGN)

    def only_if(self, test: Term, value: Term, default: Term = NULL) -> Term:
        return value if test == self.true else self.case([(test, value)], default)

    def case(
        self,
        branches: Iterable[tuple[Term, Term]],
        default: Term = NULL,
        subject: Term | None = None,
    ) -> Term:
        """The result of the first test that is true, or that equals the subject."""
        pairs = [(self.operand(test), self.operand(result)) for test, result in branches]
        if not pairs:
            return default
        head = [self.operand(subject)] if subject else []
        last = [] if default == NULL else [self.operand(default)]
        lines = [" ".join(["CASE", *(term.text for term in head)])]
        lines += [f"WHEN {test.text} THEN {result.text}" for test, result in pairs]
        lines += [f"ELSE {term.text}" for term in last]
        text = " ".join([*lines, "END"])
        if BREAK in text or (len(pairs) > 1 and len(text) > _WIDTH):
            text = f"{indent(BREAK.join(lines))}{BREAK}END"
        return over([*head, *(term for pair in pairs for term in pair), *last], text)
