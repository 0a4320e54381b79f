"""Reads the table's columns of lists, item by item, as `inputs` reads a scalar."""

from collections.abc import Iterator
from dataclasses import replace

from ruleforge.exporters.sql import arrays, inputs, loops
from ruleforge.exporters.sql.builder import Term
from ruleforge.exporters.sql.expressions import Translator
from ruleforge.frames.output_types import TOO_LONG
from ruleforge.language import tree
from ruleforge.language.number_flow import calculated_inputs, exact_inputs, number_inputs
from ruleforge.language.program import Program
from ruleforge.language.spelling import short_name
from ruleforge.language.types import RecordType, field_path, innermost


def value(translator: Translator, field: tree.Input) -> Term:
    if not translator.dialect.has_arrays:
        raise translator.refuse(
            field, f"the list input {short_name(field.name)}", "it has no arrays"
        )
    reader = _Reader(translator)
    return translator.sql.column(reader.value(field, reader.column(field), field.depth), field.name)


def faults(translator: Translator, target: str) -> Iterator[Term]:
    """Yield, for each list that a decision reads, the test for one that the engine would refuse."""
    program, sql = translator.program, translator.sql
    for field in (field for field in program.inputs([target]) if field.depth):
        reader = _Reader(translator, calculated_inputs(program, [target]), _digits(program, target))
        fault = reader.fault(field, reader.column(field), field.depth)
        yield sql.shared(fault, f"{field.name} refused")


def _digits(program: Program, target: str) -> frozenset[str]:
    """Return the inputs and fields whose every digit can matter to the decision."""
    branches = (branch for _, branch in program.decisions[target].branches())
    given = [e for b in branches for e in (b.result, *(extra.expr for extra in b.extras))]
    kinds = (innermost(program.type_of(expr)) for expr in given)
    whole = tuple(field_path(kind.path, "") for kind in kinds if isinstance(kind, RecordType))
    passed_on = {path for path in program.fields if path.startswith(whole)}
    return exact_inputs(program, [target]) | number_inputs(program, given) | passed_on


class _Reader:
    """`depth` is the number of lists between a cell and the items that its field describes."""

    def __init__(
        self,
        translator: Translator,
        calculated: frozenset[str] = frozenset(),
        digits: frozenset[str] = frozenset(),
    ) -> None:
        self.translator, self.sql = translator, translator.sql
        self.calculated, self.digits = calculated, digits
        self.json = translator.dialect.name == "postgres"

    def column(self, field: tree.Input) -> Term:
        cell = inputs.column(self.translator, field)
        cell = self.sql.fill("read json", cell) if self.json else cell
        return self.sql.column(cell, f"{field.name} cell")

    def value(self, field: tree.Input, cell: Term, depth: int) -> Term:
        sql = self.sql
        if not (depth or field.fields):
            return self._scalar(field, cell)[0].double
        cell = self._shaped(cell, depth)
        if not depth:
            parts = [(n, self.value(f, c, f.depth)) for n, f, c in self._fields(field, cell)]
            return sql.case([(sql.is_null(cell, negated=True), arrays.record(sql, parts))])

        def body(item: Term) -> tuple[Term, None]:
            inner = self.value(field, item, depth - 1)
            return sql.fill("to json", inner) if self.json and depth > 1 else inner, None

        return loops.each(sql, cell, "item", body, self.json)

    def fault(self, field: tree.Input, cell: Term, depth: int) -> Term:
        sql = self.sql
        if not (depth or field.fields):
            return self._scalar_fault(field, cell)
        shaped, found = self._shaped(cell, depth), []
        if field.has("required") and depth == field.depth if depth else field.requires_records:
            found.append(sql.is_null(shaped))
        if self.json:
            found.append(self._is_misshapen(field, cell, depth))
        if not depth:
            inner = sql.any(*(self.fault(f, c, f.depth) for _, f, c in self._fields(field, shaped)))
            is_there = sql.is_null(shaped, negated=True)
            return sql.any(*found, inner if inner == sql.false else sql.all(is_there, inner))
        tests = []

        def body(item: Term) -> tuple[Term, None]:
            tests.append(self.fault(field, item, depth - 1))
            return tests[0], None

        each = loops.each(sql, shaped, "item", body, self.json)
        if tests != [sql.false]:
            found.append(sql.fill("any of list", sql.shared(each, f"{field.name} faults")))
        return sql.any(*found)

    def _shaped(self, cell: Term, depth: int) -> Term:
        """JSON may hold anything. This is NULL unless it is the list or the record."""
        if not self.json:
            return cell
        shape = Term("'array'" if depth else "'object'")
        return self.sql.case(
            [(self.sql.compare(self.sql.fill("json type", cell), "=", shape), cell)]
        )

    def _is_misshapen(self, field: tree.Input, cell: Term, depth: int) -> Term:
        sql, marks = self.sql, self.translator.program.missing_marks.get(field.name, ())
        shapes = [Term("'array'" if depth else "'object'"), Term("'null'")]
        tests = [sql.among(sql.fill("json type", cell), shapes)]
        if texts := [self.translator.text(mark, field) for mark in marks if isinstance(mark, str)]:
            tests.append(sql.among(sql.fill("json text", cell), texts))
        return sql.negation(sql.any(*tests))

    def _fields(self, owner: tree.Input, item: Term) -> Iterator[tuple[str, tree.Input, Term]]:
        """Yield each field's name, its declaration under its path, and its cell."""
        sql, item = self.sql, self.sql.shared(item, "record")
        for name in (field.name for field in owner.fields):
            cell = item
            for part in name.split(".") if all(name.split(".")) else [name]:
                cell = arrays.cell(sql, cell, part)
            if self.json and "." in name:
                whole = arrays.cell(sql, item, name)
                cell = Term(f"COALESCE({whole.text}, {cell.text})", reads=item.reads)
            yield name, self.translator.program.fields[field_path(owner.name, name)], cell

    def _scalar(self, field: tree.Input, cell: Term) -> tuple[Term, Term]:
        if self.json:
            cell = Term(self.sql.fill("json text", cell).text, reads=cell.reads)
        return inputs.read(self.translator, field, cell)

    def _scalar_fault(self, field: tree.Input, cell: Term) -> Term:
        """An array holds doubles. So a number that one would round is refused, or is an error."""
        sql, (number, fault) = self.sql, self._scalar(field, cell)
        if not number.exact or field.name not in self.digits:
            return fault
        double = sql.fill("double", sql.fill("json text", cell) if self.json else cell)
        rounded = sql.is_rounded(replace(double, depth=0, exact=number.exact))
        if field.name in self.calculated:
            return sql.any(fault, rounded)
        error = self.translator.fail(f"{field.name} {TOO_LONG}: ", number.exact, field)
        failing = sql.case([(rounded, error)], self.translator.number(0.0))
        return sql.any(fault, sql.compare(failing, ">", Term("0")))
