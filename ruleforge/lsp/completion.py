"""What could be typed at a place. The parser's tables say which kinds of word fit there."""

from collections.abc import Callable, Iterable, Iterator
from functools import cache
from itertools import pairwise, takewhile
from typing import NamedTuple
from zoneinfo import available_timezones

from lsprotocol.types import CompletionItemKind as Kind

from ruleforge.analysis.lint import compared
from ruleforge.language import tree
from ruleforge.language.builtins import FUNCTIONS, ZONE
from ruleforge.language.diagnostics import Source
from ruleforge.language.parse_tables import machine
from ruleforge.language.recovery import Piece
from ruleforge.language.spelling import shorten, spell_name, spell_value
from ruleforge.language.strategies import GROUP_STRATEGIES, STRATEGIES
from ruleforge.language.syntax_errors import keywords
from ruleforge.language.tokenizer import tokenize
from ruleforge.language.tree import Span, Value
from ruleforge.language.types import RecordType, Type, ValueType, field_path, innermost
from ruleforge.language.validation import ATTRIBUTES
from ruleforge.live.snapshot import Snapshot, name_of
from ruleforge.lsp.scopes import brackets_around, members, variables

_NODES: dict[str, type[tree.Node]] = {
    "inputs": tree.Inputs,
    "input": tree.Input,
    "let": tree.Let,
    "decide": tree.Decision,
    "rule": tree.Rule,
    "group": tree.Group,
    "otherwise": tree.Branch,
}
_OWNERS = ("decide", "let", "function", "test")
_EXPRESSION = {"NAME", "QUOTED_NAME", "TRUE"}
# An editor that lists no kinds knows only those of the protocol's first version.
BASIC_KINDS = {Kind.EnumMember: Kind.Value, Kind.TypeParameter: Kind.Class}


class Offer(NamedTuple):
    text: str
    kind: Kind
    detail: str | None = None


def complete(
    snapshot: Snapshot, offset: int, texts_in_data: Callable[[str], Iterable[str]]
) -> tuple[Span, list[Offer]]:
    """Return the span to replace and the completions, with the likeliest first."""
    if (span := _word_being_typed(snapshot.source, offset)) is None:
        return Span(offset, offset), []
    offers = dict.fromkeys(_Context(snapshot, span, texts_in_data).offers())
    match snapshot.source.text[span.start : offset][:1]:
        case '"':
            return span, [offer for offer in offers if offer.text.startswith('"')]
        case "`":
            return span, [offer for offer in offers if offer.kind in (Kind.Field, Kind.Variable)]
    return span, list(offers)


def _word_being_typed(source: Source, offset: int) -> Span | None:
    """The word, name or text that is being typed. None in a comment, and just after a literal."""
    line = [*tokenize(source.text, *source.line_around(offset))]
    before = [word for word in line if word.span.start < offset]
    if not before or (word := before[-1]).span.end < offset:
        return Span(offset, offset)
    if word.kind in ("text", "quoted"):
        # With an odd quote in the line, what seems to close this one may open the next.
        if not all(one.is_closed for one in line if one.kind == word.kind):
            return Span(word.span.start, offset)
        return word.span if offset < word.span.end else None
    if word.text == "." and before[1:] and before[-2].span.end == word.span.start:
        word = before[-2]
    if word.kind in ("comment", "number"):
        return None
    return Span(word.span.start if word.kind == "word" else offset, offset)


@cache
def _zones() -> list[str]:
    return sorted(name for name in available_timezones() if name[0].isupper())


def _name_or_path(expr: tree.Expr) -> str | None:
    if isinstance(expr, tree.Variable):
        return expr.path
    return expr.name if isinstance(expr, tree.Name) else None


class _Context:
    def __init__(
        self, snapshot: Snapshot, span: Span, texts_in_data: Callable[[str], Iterable[str]]
    ) -> None:
        self.snapshot, self.span, self.texts_in_data = snapshot, span, texts_in_data
        pieces = [piece for piece in snapshot.recovery.pieces if piece.span.start < span.start]
        piece = pieces[-1] if pieces else Piece("", [])
        self.kind = piece.kind
        self.words = [word for word in piece.words if word.span.end <= span.start]
        self.types = snapshot.program.types if snapshot.program else {}
        self.brackets = brackets_around(piece.words, span.start)
        self.variables = variables(piece.words, span.start, self.types)
        self.lowered = ["", *(word.text.lower() for word in self.words)]
        heads = (p.words[1:2] for p in reversed(pieces) if p.kind in _OWNERS)
        # The let, function or decision that is being written.
        self.owner = "".join(map(name_of, next(heads, [])))
        start = piece.span.start if pieces else 0
        repaired, typed = snapshot.recovery.repaired, snapshot.source.text[start : span.start]
        # After a syntax error, go on with an expression or start something new.
        self.accepted = machine().after(repaired[:start] + typed) or (
            machine().after(repaired[: span.start]) | _EXPRESSION
        )

    def offers(self) -> Iterator[Offer]:
        accepted, last = self.accepted, self.lowered[-1]
        if self._wants_zone():
            yield from (Offer(spell_value(name), Kind.EnumMember) for name in _zones())
            return
        if "TRUE" in accepted and (subject := self._subject()):
            yield from (Offer(spell_value(v), Kind.EnumMember) for v in self._values(subject))
        if accepted >= _EXPRESSION:
            yield from self._locals()
            yield from self._names(tree.Input, tree.Let, tree.Decision)
            yield from self._extras()
            yield from self._functions()
        elif "QUOTED_NAME" in accepted:
            yield from self._references()
        elif "TRUE" in accepted:
            if self.kind == "input" and last in (":", "["):
                yield from (Offer(kind.value, Kind.TypeParameter) for kind in Type)
        elif "NAME" in accepted and last == "by":
            strategies = GROUP_STRATEGIES if self.kind == "group" else STRATEGIES
            yield from (Offer(name, Kind.Keyword) for name in strategies)
        elif "NAME" in accepted and self.kind in _NODES:
            first = self.brackets[-1].place + 1 if self.brackets else 0
            used = set(self.lowered[first:]) - {"missing"}  # That one may be repeated.
            unused = (name for name in ATTRIBUTES[_NODES[self.kind]][1] if name not in used)
            yield from (Offer(name, Kind.Property) for name in unused)
            return  # The grammar takes `missing` among any attributes, though few nodes do.
        yield from (Offer(word, Kind.Keyword) for word in keywords(accepted))

    def _wants_zone(self) -> bool:
        if not (self.brackets and self.lowered[-1] == ","):
            return False
        name = self.lowered[self.brackets[-1].place]
        own = (function.name.lower() for function in self.snapshot.whole_file.functions())
        signatures = FUNCTIONS[name].signatures if name in FUNCTIONS.keys() - own else ()
        return any(ZONE in signature.takes for signature in signatures)

    def _locals(self) -> Iterator[Offer]:
        """Yield the variables of loops, and the parameters of the function."""
        found = dict(self.variables)
        if self.kind == "function":
            head = takewhile(lambda word: word.text != ")", self.words[2:])
            found |= {
                n: None for n in map(name_of, (w for w in head if w.is_name)) if n not in found
            }
        typed, dot, _ = self.snapshot.source.text[slice(*self.span)].partition(".")
        declared = (n for n, node in self.snapshot.definitions.items() if not self._is_here(node))
        is_taken = typed in {name.partition(".")[0] for name in declared}
        if dot and (typed in found or not is_taken) and not found.get(typed):
            # It is a parameter, or the loop's `for` is still to be typed. Any record may be meant.
            records = map(innermost, self.types.values())
            found |= {name: kind for record in records for name, kind in members(typed, record)}
        for name, kind in found.items():
            detail = None if kind is None else shorten(str(kind))
            yield Offer(spell_name(name), Kind.Field if "." in name else Kind.Variable, detail)

    def _extras(self) -> Iterator[Offer]:
        for name, node in self.snapshot.definitions.items():
            if isinstance(node, tree.Decision) and name != self.owner:
                yield from (
                    Offer(spell_name(f"{name}.{e}"), Kind.Field, "extra") for e in node.extra_names
                )

    def _functions(self) -> Iterator[Offer]:
        own = [function.name for function in self.snapshot.whole_file.functions()]
        own += (name for name, piece in self.snapshot.unfinished.items() if piece == "function")
        names = [name for name in own if (self.kind, name) != ("function", self.owner)]
        return (Offer(name, Kind.Function) for name in (*names, *FUNCTIONS, "timestamp"))

    def _record(self) -> RecordType | None:
        """Return the type of the record that is being written in a test."""
        kind: ValueType | None = None
        for bracket in self.brackets[1:]:
            if self.lowered[bracket.place] == "=":
                name = name_of(self.words[bracket.place - 2])
                known = dict(kind.fields) if isinstance(kind, RecordType) else self.types
                kind = innermost(known[name]) if name in known else None
        return kind if isinstance(kind, RecordType) else None

    def _names(self, *kinds: type[tree.Named]) -> Iterator[Offer]:
        types = self.types
        for name, node in self.snapshot.definitions.items():
            # Without an `inputs` block, the word being typed passes for an input.
            if isinstance(node, kinds) and name != self.owner and not self._is_here(node):
                kind = Kind.Field if isinstance(node, tree.Input) else Kind.Variable
                detail = [type(node).__name__.lower(), *map(str, filter(None, [types.get(name)]))]
                yield Offer(spell_name(name), kind, ", ".join(detail))
        for name, piece in self.snapshot.unfinished.items():
            if piece in ("input", "let", "decide") and name != self.owner:
                yield Offer(spell_name(name), Kind.Variable)

    def _references(self) -> Iterator[Offer]:
        """Yield existing names, where only a name can stand. A new name gets no offers."""
        names: Iterable[str] = ()
        if self.kind == "test" and self.lowered[-1] == "by":
            if decision := self._decision(self._before("=")):
                names = (tree.full_name(*pair) for pair in decision.branches())
        elif self.kind == "test" and len(self.brackets) > 1:
            names = dict(record.fields) if (record := self._record()) else ()
        elif self.kind == "test" and "expect" in self.lowered:
            yield from (*self._names(tree.Decision), *self._extras(), *self._names(tree.Let))
        elif self.kind == "test":
            yield from self._names(tree.Input)
        elif (
            "with" in self.lowered
            and not self.brackets
            and (decision := self._decision(self.owner))
        ):
            names = decision.extra_names
        yield from (Offer(spell_name(name), Kind.Variable) for name in names)

    def _subject(self) -> str | None:
        """The input, let or decision whose value could stand here."""
        last = self.lowered[-1]
        if last in ("then", "else") or (self.kind, last) == ("otherwise", ":"):
            return self.owner
        if last in ("=", "==", "!="):
            is_head = self.kind in ("let", "decide") and len(self.words) == 3
            return None if is_head else self._path(self._before(last))
        for place in range(len(self.words) - 1, 0, -1):
            if self.words[place].text in ("[", "("):
                opener = self.words[place - 1].text.lower()
                return self._path(self._before(opener)) if opener in ("in", "=") else None
            if self.words[place].text in ("]", ")"):
                break
        return None

    def _path(self, name: str | None) -> str | None:
        """Return the path of the field that a name reads here, or else the name."""
        variable, _, member = (name or "").partition(".")
        if isinstance(kind := self.variables.get(variable), RecordType):
            return field_path(kind.path, member)
        if name and self.kind == "test" and (record := self._record()):
            return field_path(record.path, name)
        return name

    def _before(self, operator: str) -> str | None:
        """The name before the last such operator."""
        words = [word for word in self.words if word.text.lower() != "not"]
        names = [name_of(left) for left, right in pairwise(words) if right.text.lower() == operator]
        return names[-1] if names else None

    def _values(self, name: str) -> Iterator[Value]:
        """Yield a name's declared values, or else the texts that the file and its data hold."""
        program = self.snapshot.program
        if program and name in program.definitions:
            alias = program.resolve(tree.Name(name))
            name = alias.name if isinstance(alias, tree.Name) else name
        node = self.snapshot.definitions.get(name) or (program and program.fields.get(name))
        if isinstance(node, tree.Input | tree.Decision) and node.values:
            yield from (literal.value for literal in node.values)
            return
        written = [b.result for _, b in node.branches()] if isinstance(node, tree.Decision) else []
        if program:
            exprs = (e for step in program.definitions.values() for e in tree.expressions_of(step))
            pairs = (pair for expr in exprs for pair in compared(program, expr))
            written += (b for a, b in pairs if _name_or_path(a) == name)
        literals = (e for e in written if isinstance(e, tree.Literal) and not self._is_here(e))
        yield from (literal.value for literal in literals if isinstance(literal.value, str))
        # The rule being typed may be the only one to tell the type.
        is_quoted = self.snapshot.source.text.startswith('"', self.span.start, self.span.end)
        if is_quoted or (program and program.types.get(name) is Type.TEXT):
            yield from self.texts_in_data(name)

    def _decision(self, name: str | None) -> tree.Decision | None:
        node = self.snapshot.definitions.get(name or "")
        return node if isinstance(node, tree.Decision) else None

    def _is_here(self, node: tree.Node) -> bool:
        return node.span.start == self.span.start < self.span.end
