"""Keeps whole numbers from 2**53 up exact, although the query's numbers are doubles.

A term that may be such a number has a second term, `exact`, of an integer type. It follows the
double through columns, CASE, COALESCE, `min` and `max`, and is read only where the digits could
change an answer. Columns that nothing reads are left out of the query.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ruleforge.exporters.sql.builder import NULL, Builder, Term


def _may_be_long(number: Term) -> bool:
    """True of all but a literal that is not long."""
    return bool(number.exact or number.reads or number.depth)


class ExactBuilder(Builder):
    def digits(self, number: Term) -> Term:
        """The number as an integer if it is long, and else NULL."""
        if number.exact and not (number.reads or number.depth):
            return number.exact
        of_double = self.fill("digits of double", number)
        return self.call("COALESCE", [number.exact, of_double]) if number.exact else of_double

    def is_rounded(self, number: Term) -> Term:
        """The test for a whole number that its double does not hold."""
        assert number.exact
        return self.compare(number.exact, "<>", self.fill("digits of double", number))

    def column(self, term: Term, label: str) -> Term:
        column = super().column(term, label)
        if not term.exact:
            return column
        return replace(column, exact=super().column(term.exact, f"{label} exact"))

    def compare(self, left: Term, operator: str, right: Term) -> Term:
        if not ((left.exact or right.exact) and _may_be_long(left) and _may_be_long(right)):
            return super().compare(left, operator, right)
        left, right = self.shared(left), self.shared(right)
        exactly = super().compare(self._digits_column(left), operator, self._digits_column(right))
        return self.call("COALESCE", [exactly, super().compare(left, operator, right)])

    def _digits_column(self, number: Term) -> Term:
        return self.shared(self.digits(number), f"{number.text.removeprefix('_rf_')} digits")

    def among(self, value: Term, items: Sequence[Term]) -> Term:
        long = [item.exact for item in items if item.exact]
        if not long:
            return super().among(value.double, items)
        value, others = self.shared(value), [item for item in items if not item.exact]
        absent = self.case([(self.is_null(value, negated=True), self.false)])
        exactly = super().among(self._digits_column(value), long)
        return self.call("COALESCE", [exactly, self.among(value, others) if others else absent])

    def case(
        self,
        branches: Iterable[tuple[Term, Term]],
        default: Term = NULL,
        subject: Term | None = None,
    ) -> Term:
        pairs = list(branches)
        if subject and subject.exact:
            return self.case([(self.compare(subject, "=", v), then) for v, then in pairs], default)
        found = super().case(pairs, default, subject)
        exacts = [(test, result.exact or NULL) for test, result in pairs]
        while not default.exact and exacts and exacts[-1][1] == NULL:
            exacts.pop()
        exact = super().case(exacts, default.exact or NULL, subject)
        return found if exact == NULL else replace(found, exact=exact)

    def coalesce(self, values: Sequence[Term]) -> Term:
        found = self.call("COALESCE", values)
        if not any(value.exact for value in values):
            return found
        *firsts, last = values
        pairs = [(self.is_null(value, negated=True), value) for value in firsts]
        return replace(found, exact=self.case(pairs, last).exact)

    def extreme(self, function: str, numbers: Sequence[Term]) -> Term:
        found = super().extreme(function, numbers)
        if len(numbers) == 1 or not any(number.exact for number in numbers):
            return found
        # If it is long, it is the extreme of those that are long. Only SQLite minds a NULL.
        rivals = [
            self.call("COALESCE", [*filter(None, [number.exact]), number])
            if self.dialect.name == "sqlite"
            else self.digits(number)
            for number in numbers
            if _may_be_long(number)
        ]
        exact = self.case([(self.fill("is long", found), super().extreme(function, rivals))])
        return replace(found, exact=exact)
