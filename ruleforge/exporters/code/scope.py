"""The namespace of one exported module: legal identifiers, constants and helpers."""

import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, time

from ruleforge.exporters.code.bundler import Helper, needed, read_helpers, words_in
from ruleforge.exporters.code.syntax import WIDTH, Syntax
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import UniqueNames, spell_bare
from ruleforge.language.tree import Value
from ruleforge.language.types import type_of

_LONGEST = 48


def _legal(name: str, prefix: str = "") -> str:
    # Python folds identifiers by NFKC, so two that differ must differ after that.
    folded = unicodedata.normalize("NFKC", name)[:_LONGEST]
    stem = prefix + "".join(c if _is_word_part(c) else "_" for c in folded).strip("_")
    return stem if stem.isidentifier() else f"field_{stem}".rstrip("_")


def _is_word_part(character: str) -> bool:
    """The program that runs the module may know an older Unicode than we do."""
    category = unicodedata.ucd_3_2_0.category(character)
    return category[0] in "LMN" and f"_{character}".isidentifier()


class Scope:
    def __init__(self, program: Program, syntax: Syntax) -> None:
        self.program, self.syntax = program, syntax
        self._helpers = read_helpers(*syntax.runtime)
        own = words_in("\n".join(syntax.templates.values())) | words_in(syntax.interface)
        self.names = UniqueNames({*syntax.keywords, *self._helpers, *own})
        # The local variable of each input, let and decision.
        self.variables = {name: self.names.fresh(_legal(name)) for name in program.definitions}
        # The identifier of each constant, by its code.
        self.constants: dict[str, str] = {}
        # The identifier and the comment of each constant that needs a helper, and so follows them.
        self.late_constants: dict[str, tuple[str, str]] = {}
        self._loop_variables: dict[tuple[str, int, str], str] = {}
        self._temporaries: list[str] = []
        self._emitted: set[str] = set()

    def emit(self, template: str, *parts: str) -> str:
        self._emitted.add(template)
        return self.syntax.templates[template].format(*parts)

    def flow(self, template: str, *parts: str) -> str:
        """Fill a template, on one line if it fits, or else on several in parentheses."""
        return self._fitted(self.emit(template, *parts), parts)

    def cases(self, arms: Sequence[tuple[str, str]], default: str) -> str:
        """Return a chain of conditional expressions, from each condition and its result."""
        code = "".join(self.emit("case", *arm) for arm in arms) + default
        return self._fitted(code, [default, *(part for arm in arms for part in arm)])

    def _fitted(self, code: str, parts: Sequence[str]) -> str:
        if len(code) <= WIDTH and not any("\n" in part for part in parts):
            return code.replace("\n", " ")
        return f"(\n{self.syntax.indented([code])}\n)"

    def branch(self, condition: str, body: Sequence[str]) -> str:
        template = "long if" if "\n" in condition else "if"
        return self.emit(template, condition, self.syntax.indented(body))

    def helpers(self, code: Iterable[str]) -> list[Helper]:
        """Return the runtime helpers that the code needs. Text of the user's brings in none.

        Each test is emitted with its negation, of which the code mostly keeps only one.
        """
        emitted = words_in("\n".join(self.syntax.templates[name] for name in self._emitted))
        kept = emitted.intersection(re.findall(r"\w+", "\n".join(code)))
        return needed(self._helpers, kept | words_in(self.syntax.interface))

    def private(self, kind: str, name: str) -> str:
        return self.names.fresh(_legal(name, f"{self.syntax.private}{kind}_"))

    def constant(self, kind: str, name: str, code: str) -> str:
        if code not in self.constants:
            self.constants[code] = self.private(kind, name)
        return self.constants[code]

    def late_constant(self, kind: str, name: str, code: str, comment: str = "") -> str:
        if code not in self.late_constants:
            self.late_constants[code] = self.private(kind, name), comment
        return self.late_constants[code][0]

    def loop_variable(self, name: str, shadows: int, member: str = "") -> str:
        """That of an item or its field. In Python, an inner loop would overwrite a shared one."""
        if (key := (name, shadows, member)) not in self._loop_variables:
            self._loop_variables[key] = self.names.fresh(_legal(f"{name}_{member}"))
        return self._loop_variables[key]

    def temporary(self, number: int) -> str:
        """All rules use the same few, which keeps the frame of a long function small."""
        if number == len(self._temporaries):
            self._temporaries.append(self.names.fresh(f"part{number + 1}"))
        return self._temporaries[number]

    def literal(self, value: Value) -> str:
        code = self.syntax.literal(value)
        if isinstance(value, date | time):
            template = f"{type_of(value)} literal"
            if template in self.syntax.templates:
                kind = type_of(value).upper()
                return self.constant(kind, spell_bare(value), self.emit(template, code))
        return code

    def literals(self, values: Iterable[Value]) -> str:
        return self.syntax.listed([self.literal(value) for value in values])

    def named_list(self, name: str) -> tree.ListOf | None:
        """The list that a let names. It becomes a constant, and is never computed."""
        let = self.program.definitions[name]
        return let.expr if isinstance(let, tree.Let) and isinstance(let.expr, tree.ListOf) else None

    def construct(self, template: str, arguments: Sequence[str], options: Mapping[str, str]) -> str:
        if self.syntax.has_keyword_arguments:
            named = [f"{option}={code}" for option, code in options.items()]
        else:
            pairs = [f"{option}: {code}" for option, code in options.items()]
            named = [self.mapping(pairs)] if pairs else []
        return self.emit(template, self.syntax.listed([*arguments, *named]))

    def mapping(self, pairs: Sequence[str]) -> str:
        inside = self.syntax.listed(pairs)
        return f"{{{inside}}}" if "\n" in inside else self.emit("mapping", inside)
