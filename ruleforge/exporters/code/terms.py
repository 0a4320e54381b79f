"""Pieces of generated code, and the conversions between them.

A missing value is None or null. Arithmetic calls the runtime, behind one test that its variables
are present. Within it NaN stands for missing, since it spreads and fails comparisons by itself.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ruleforge.exporters.code.conditions import Clause, Formula, Test, spell
from ruleforge.exporters.code.scope import Scope
from ruleforge.language.tree import Value
from ruleforge.language.types import ListType, Type, ValueType, type_of

# Parsers refuse deep nesting, so more than this goes through a variable.
MOST_NESTED = 20
# A longer list becomes a constant.
MOST_INLINE = 6
CHOICE, TEST, UNARY, ATOM = range(4)


@dataclass(frozen=True)
class Term:
    """Code that can be run if the variables in `needs` are present, and else is missing."""

    code: str
    type: ValueType
    needs: tuple[str, ...] = ()
    binding: int = ATOM
    depth: int = 0
    may_be_nan: bool = False
    # The code itself may give None, so it goes into a variable before an operation takes it.
    may_be_none: bool = False
    # A literal other than zero. It is finite, so arithmetic with it cannot make NaN.
    is_safe: bool = False
    # Whether it is a number that may be an int, or a BigInt, and not a float.
    may_be_int: bool = False

    @property
    def is_optional_variable(self) -> bool:
        return self.needs == (self.code,)

    @property
    def may_be_missing(self) -> bool:
        return bool(self.needs) or self.may_be_nan or self.may_be_none

    def within(self, least: int) -> str:
        return self.code if self.binding >= least else f"({self.code})"


@dataclass(frozen=True)
class Literals:
    """A list of literals, which is written by the operation that reads it."""

    values: tuple[Value, ...]
    # That of the let that holds it.
    name: str | None = None

    @property
    def constant_name(self) -> str | None:
        """The name of its constant, or None if it is written in place."""
        return self.name if self.name is not None or len(self.values) <= MOST_INLINE else "values"


Code = Term | Test | Literals


class Terms:
    """Converts the pieces of one function. None can fail, so any may be hoisted to a statement."""

    def __init__(self, scope: Scope) -> None:
        self.scope = scope
        # The temporary variables that were set.
        self.temporaries: dict[str, None] = {}
        # The hoisted statements, and how many temporary variables are in use.
        self.prelude: list[str] = []
        self._in_use = 0

    def take_prelude(self) -> list[str]:
        """Return and clear the hoisted statements that the latest expressions need before them."""
        statements, self.prelude, self._in_use = self.prelude, [], 0
        return statements

    def assign(self, code: str) -> str:
        """Return a new temporary variable that holds what the code gives."""
        variable = self.scope.temporary(self._in_use)
        self._in_use += 1
        self.temporaries[variable] = None
        self.prelude.append(self.scope.emit("assign", variable, code))
        return variable

    def stored(self, term: Term) -> Term:
        variable = self.assign(self._or_missing(term).code)
        needs = (variable,) if term.may_be_missing else ()
        return Term(variable, term.type, needs, may_be_int=term.may_be_int)

    def without_nan(self, term: Term) -> Term:
        return self.stored(term) if term.may_be_nan else term

    def as_float(self, term: Term) -> Term:
        if not term.may_be_int:
            return term
        return replace(self.apply("as float", [term], term.type), may_be_nan=term.may_be_nan)

    def value(self, code: Code) -> Term:
        """Return a term that needs no guard, and gives None where the value is missing."""
        term = self._as_term(code)
        return self._or_missing(self.stored(term) if term.depth >= MOST_NESTED else term)

    def term(self, code: Code) -> Term:
        """Return a term for an operation to take."""
        term = self._as_term(code)
        return self.stored(term) if term.may_be_none or term.depth >= MOST_NESTED else term

    def test(self, code: Code) -> Test:
        if isinstance(code, Test) and code.depth < MOST_NESTED:
            return code
        term = self._as_term(code)
        if term.depth >= MOST_NESTED or term.binding == CHOICE:
            term = self.stored(term)
        if not (term.is_optional_variable or term.may_be_none):
            return self.pair("holds", "fails", [term])
        true, false = (self.scope.emit(test, term.code) for test in ("is true", "is false"))
        if term.may_be_none:
            return Test(Clause(true, term.needs), Clause(false, term.needs), term.depth)
        return Test(Clause(true), Clause(false), needs=term.needs)

    def pair(self, true: str, false: str, terms: Sequence[Term], bare: str = "") -> Test:
        """Build a test from two templates. The one named `bare` needs no guard against missing."""
        codes, needs = [term.within(UNARY) for term in terms], needs_of(terms)
        clauses = (
            Clause(self.scope.emit(template, *codes), () if template == bare else needs)
            for template in (true, false)
        )
        may_be_nan = any(term.may_be_nan for term in terms)
        return Test(next(clauses), next(clauses), depth_of(terms), None if may_be_nan else needs)

    def apply(self, template: str, terms: Sequence[Term], gives: ValueType) -> Term:
        codes = [term.code for term in terms]
        code = self.scope.emit(template, ", ".join(codes), *codes)
        return Term(code, gives, needs_of(terms), depth=depth_of(terms))

    def formula(self, formula: Formula) -> str:
        """Return code for the formula that can stand as the condition of a choice."""
        code = spell(self.scope, formula)
        return f"({code})" if "\n" in code else code

    def _as_term(self, code: Code) -> Term:
        scope = self.scope
        if isinstance(code, Term):
            return code
        if isinstance(code, Literals):
            listed, name = f"[{scope.literals(code.values)}]", code.constant_name
            listed = listed if name is None else scope.constant("LIST", name, listed)
            return Term(listed, ListType(type_of(code.values[0])))
        if code.needs is not None and isinstance(code.true, Clause):
            return Term(code.true.code, Type.BOOL, code.needs, TEST, code.depth)
        truth = scope.flow("truth", self.formula(code.true), self.formula(code.false))
        return choice(truth, Term("", Type.BOOL, depth=code.depth))

    def _or_missing(self, term: Term) -> Term:
        code = self.scope.emit("unless nan", term.code) if term.may_be_nan else term.code
        if not term.needs or term.is_optional_variable:
            may_be_none = term.may_be_missing
            return replace(term, code=code, needs=(), may_be_nan=False, may_be_none=may_be_none)
        guard = Clause(self.scope.emit("present", term.needs[-1]), term.needs[:-1])
        return choice(self.scope.flow("provided", code, self.formula(guard)), term)


def choice(code: str, like: Term) -> Term:
    """Return the term of a conditional expression. One of several lines has its parentheses."""
    binding = ATOM if "\n" in code else CHOICE
    return Term(code, like.type, (), binding, like.depth, False, True, may_be_int=like.may_be_int)


def needs_of(terms: Iterable[Term]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for term in terms for name in term.needs))


def depth_of(parts: Iterable[Term | Test]) -> int:
    return 1 + max((part.depth for part in parts), default=0)
