"""The columns of a decision's outcome."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ruleforge.exporters.sql import arithmetic, arrays, lists
from ruleforge.exporters.sql.builder import NULL, Binding, Term
from ruleforge.exporters.sql.expressions import Translator
from ruleforge.exporters.sql.strategies import Block, Read
from ruleforge.frames.output_types import TOO_LONG, number_type
from ruleforge.language import tree
from ruleforge.language.number_flow import fixed_point_scale, in_units
from ruleforge.language.spelling import spell_name
from ruleforge.language.types import Type, ValueType

Entries = list[tuple[Term, Term]]


@dataclass(frozen=True)
class Column:
    value: Term
    # Tests, each with the error to raise in place of the value.
    failures: Sequence[tuple[Term, Term]] = ()


def decide(translator: Translator, decision: tree.Decision) -> tuple[dict[str, Column], Term]:
    """Return the columns by suffix, and the test for a conflict. Later steps can read the value."""
    sql, block = translator.sql, Block(translator, decision)
    confidence = block.look_up(block.confidence, Type.NUMBER)
    if block.share != NULL:
        confidence = sql.call("COALESCE", [block.share, confidence])
    columns = {"": _value(block), "_rule": Column(block.rule), "_confidence": Column(confidence)}
    for name in decision.extra_names:
        read = partial(_extra, translator, name)
        kind = translator.program.extra_types[decision.name, name]
        projection = f"{decision.name}.{name}"
        is_read = isinstance(translator.program.definitions.get(projection), tree.Projection)
        if decision.strategy.aggregates:
            entries = _entries(block, read, kind, name)
            columns[f"_{name}"] = _list(block, entries, kind, name)
            if is_read:
                _define_list(block, projection, entries, kind, sql.true)
            continue
        value = block.look_up(read, kind)
        if is_read:
            value = translator.values[projection] = sql.shared(value, projection)
        columns[f"_{name}"] = _single(block, value, name)
    return columns, block.conflict


def _value(block: Block) -> Column:
    sql, translator, decision = block.sql, block.translator, block.decision
    if not decision.strategy.aggregates:
        value = block.look_up(block.result, block.kind)
    elif decision.strategy.adds:
        value = _sum(block)
        for function, end in decision.limit_calls():
            value = translator.extreme(function, [value, translator.number(end)])
    else:
        return _collected(block)
    value = translator.values[decision.name] = sql.shared(value, decision.name)
    return _single(block, value)


def _sum(block: Block) -> Term:
    sql, number, scale = block.sql, block.translator.number, fixed_point_scale(block.decision)
    if scale is None:
        entries = _entries(block, block.result, Type.NUMBER, "value")
        # The result of `otherwise` is passed on, and not added to anything.
        added, otherwise = entries[: len(block.members)], entries[len(block.members) :]
        total = arithmetic.total(sql, number(0.0), added) if added else number(0.0)
        return sql.case(otherwise, total)

    units = _entries(block, lambda _, branch: number(in_units(branch, scale)), Type.NUMBER, "value")
    total = sql.chain(block.total(units), [("/", number(scale))] * (scale > 1), Binding.PRODUCT)
    return sql.fill("not NaN", total)


def _collected(block: Block) -> Column:
    sql, name = block.sql, block.decision.name
    entries = _entries(block, block.result, block.kind, "value")
    gaps = [
        (sql.all(there, sql.is_null(v)), sql.false) for there, v in entries if v.depth or v.reads
    ]
    is_known = sql.shared(sql.case(gaps, sql.true), f"{name} known")
    _define_list(block, name, entries, block.kind, is_known)
    listed = _list(block, entries, block.kind)
    if not gaps:
        return listed
    failures = [(sql.all(is_known, test), error) for test, error in listed.failures]
    return Column(sql.case([(is_known, listed.value)]), failures)


def _define_list(block: Block, name: str, entries: Entries, kind: ValueType, known: Term) -> None:
    listed = lists.of(block.translator, entries, kind, known, block.decision)
    block.translator.values[name] = block.sql.shared(listed, name)


def _extra(translator: Translator, name: str, _: tree.Group | None, branch: tree.Branch) -> Term:
    return next((translator.expression(e.expr) for e in branch.extras if e.name == name), NULL)


def _entries(block: Block, read: Read, kind: ValueType, label: str) -> Entries:
    """What each candidate and `otherwise` would add to a list, with the test of whether it does."""
    entries = [(c.fires, block.offered(c, read, kind, label)) for c in block.candidates]
    if otherwise := block.decision.otherwise:
        applies = block.sql.compare(block.rule, "=", block.translator.text("otherwise", otherwise))
        entries.append((applies, read(None, otherwise)))
    null = arrays.null(block.sql, kind)
    return [(there, null if term == NULL else term) for there, term in entries]


def _single(block: Block, value: Term, extra: str | None = None) -> Column:
    numbers = number_type(block.translator.program, block.decision, extra)
    failures = _failures(block, [(block.sql.true, value)], extra) if numbers is float else []
    return Column(_typed(block, value, numbers), failures)


def _list(block: Block, entries: Entries, kind: ValueType, extra: str | None = None) -> Column:
    sql = block.sql
    numbers: type = float
    if any(term.exact for _, term in entries):
        numbers = number_type(block.translator.program, block.decision, extra)
    items = kind if numbers is float else numbers.__name__
    listed = arrays.joined(sql, [(there, _typed(block, v, numbers)) for there, v in entries], items)
    failures = _failures(block, entries, extra) if numbers is float else []
    return Column(listed, [(test, arrays.piece(sql, error, items)) for test, error in failures])


def _typed(block: Block, value: Term, numbers: type) -> Term:
    """The value as its column holds it. `numbers` is what `number_type` gives."""
    sql = block.sql
    if numbers is not float:
        whole = sql.fill("int", value)
        exact = value.exact and sql.call("COALESCE", [value.exact, whole])
        return sql.fill(numbers.__name__, exact) if exact else whole
    if value.exact and sql.dialect.name == "sqlite":  # Its columns have no type.
        return sql.call("COALESCE", [value.exact, value])
    return value.double


def _failures(block: Block, entries: Entries, extra: str | None) -> Entries:
    """A long whole number that a column of doubles would round is an error."""
    sql, name = block.sql, block.decision.name + (f"_{extra}" if extra else "")
    numbers = [(there, sql.shared(value, name)) for there, value in entries if value.exact]
    if not numbers or sql.dialect.name == "sqlite":
        return []
    pairs = [(sql.all(there, sql.is_rounded(n)), n.exact or NULL) for there, n in numbers]
    lost = sql.shared(sql.case(pairs), f"{name} too long")
    error = block.translator.fail(f"{spell_name(name)} {TOO_LONG}: ", lost, block.decision)
    return [(sql.is_null(lost, negated=True), error)]
