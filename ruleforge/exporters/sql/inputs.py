"""Reads the table's columns as a ruleset's inputs."""

from dataclasses import replace

from ruleforge.data.cell_parsers import BOOLS
from ruleforge.exporters.sql.builder import NULL, Term
from ruleforge.exporters.sql.expressions import Translator
from ruleforge.exporters.sql.layout import ROW
from ruleforge.language import tree
from ruleforge.language.spelling import spell_value
from ruleforge.language.types import Type, type_of


def column(translator: Translator, field: tree.Input) -> Term:
    return Term(f"{ROW}.{translator.dialect.identifier(field.name)}")


def read(translator: Translator, field: tree.Input, cell: Term) -> tuple[Term, Term]:
    """A scalar's value, and the test for a cell that the engine would refuse.

    The field is an input, or describes the items of a list.
    """
    sql, program, name = translator.sql, translator.program, field.name
    kind, is_item = program.scalar_types[name], bool(sql.loops)

    def kept(term: Term, label: str) -> Term:
        return term if is_item else sql.column(term, label)

    if name in program.untyped:
        return kept(sql.fill("read any", cell), name), sql.false
    value, faults = _cast(translator, cell, kind), []
    marks = program.missing_marks.get(name, ())
    texts = [mark for mark in marks if isinstance(mark, str)]
    if kind is Type.NUMBER:
        value = replace(value, exact=sql.fill("read exact", cell))
    elif kind is Type.TEXT and translator.dialect.name != "sqlite" and not is_item:
        value, unclear = _respelt(translator, field, cell, value)
        value = _unpadded(translator, field, cell, value, {*translator.words[name], *texts})
        faults.append(unclear)
    is_filled = sql.compare(cell, "<>", Term("''"))
    if texts and kind is not Type.TEXT:  # They come before the cast, which would fail on them.
        spelt = [translator.text(mark, field) for mark in texts]
        is_mark = sql.among(sql.fill("read text", cell), spelt)
        is_mark = sql.all(sql.fill("is text", cell), is_mark)
        value = sql.case([(is_mark, NULL)], value)
        is_filled = sql.all(is_filled, sql.negation(is_mark))
    own = [translator.constant(mark, field) for mark in marks if type_of(mark) is kind]
    value = unmarked = kept(value, f"{name} cell" if own else name)
    if own:
        value = kept(sql.case([(translator.among(value, own), NULL)], value), name)
        if not any(mark.exact for mark in own):
            value = replace(value, exact=unmarked.exact)
    if value.exact and (rounded := translator.rounded.get(name)):
        floats = [translator.number(number) for number in sorted(rounded)]
        faults.append(sql.all(sql.is_null(value.exact), sql.among(value, floats)))
    if field.has("required") and not field.depth:
        faults.append(sql.is_null(value))
    if field.has("closed"):
        listed = [*map(translator.literal, field.values)]
        faults.append(sql.negation(translator.among(value, listed)))
    if translator.dialect.name == "sqlite" and kind is not Type.TEXT and not field.has("required"):
        # The others raise an error for a cell that is not of the type.
        faults.append(sql.all(sql.is_null(unmarked), is_filled))
    return value, sql.any(*faults)


def _cast(translator: Translator, cell: Term, kind: Type) -> Term:
    sql = translator.sql
    if kind is Type.TIME:
        return sql.fill("checked time", sql.fill("read time", cell))
    if kind is Type.TIMESTAMP and sql.dialect.has("zone of text"):
        return sql.fill("read timestamp", cell, sql.fill("zone of text", cell))
    return sql.fill(f"read {kind}", cell)


def _unpadded(
    translator: Translator, field: tree.Input, cell: Term, text: Term, words: set[str]
) -> Term:
    """Takes the padding off a cell of Spark's CHAR(n) that is one of the words.

    A query cannot ask for that type. It shows only in that Spark pads a literal beside the column.
    """
    sql, bare = translator.sql, sorted(word for word in words if not word.endswith(" "))
    if translator.dialect.name != "spark" or not bare:
        return text
    literals = [translator.text(word, field) for word in bare]
    # Outside ANSI mode, a column of bools can stand beside a text in =, but not in IN.
    if any(word.lower() in BOOLS for word in bare):
        is_word = sql.any(*(sql.compare(cell, "=", literal) for literal in literals))
    else:
        is_word = sql.among(cell, literals)
    trimmed = sql.fill("unpadded", sql.fill("read text", cell))
    return sql.case([(sql.all(sql.fill("is padded", cell), is_word), trimmed)], text)


def _respelt(
    translator: Translator, field: tree.Input, cell: Term, text: Term
) -> tuple[Term, Term]:
    """Map bools back to the rules' words, since CSV readers turn yes and no into bools.

    Also gives the test for a cell that several of those words might have stood for.
    """
    sql, words = translator.sql, translator.words[field.name]
    branches, unclear = [], []
    for truth in (True, False):
        plain = spell_value(truth)
        spellings = [word for word in words if word.isalpha() and BOOLS.get(word.lower()) is truth]
        if spellings in ([], [plain]):
            continue
        is_plain = sql.compare(text, "=", translator.text(plain, field))
        found = sql.all(sql.fill("is bool", cell), is_plain)
        if len(spellings) == 1:
            branches.append((found, translator.text(spellings[0], field)))
        else:
            unclear.append(found)
    respelt = sql.case(branches, text)
    return respelt, sql.column(sql.any(*unclear), "unclear") if unclear else sql.false
