"""Collects the lets and tables of a graph under placeholders, and names them once all are known."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count

from ruleforge.importers.decision_table import DecisionTable, Row, name_of, to_decision
from ruleforge.importers.to_ruleset import Comments
from ruleforge.importers.zen import logic
from ruleforge.importers.zen.logic import TRUE, is_true
from ruleforge.language import tree
from ruleforge.language.spelling import UniqueNames
from ruleforge.language.tree import Expr

_MARK = "\0"
_RESERVED_EXTRAS = ("rule", "confidence", "predicted")
# An output that would have the name of an input gets this before it.
OVERWRITTEN = "output."


def identifier(label: str, default: str) -> str:
    return label if label.isidentifier() and name_of(label) else name_of(label) or default


@dataclass(frozen=True)
class Place:
    """The node that a definition comes from, with conditions for whether it runs."""

    node: str = ""
    runs: Expr = TRUE
    idle: Expr = logic.FALSE


@dataclass(eq=False)
class Definition:
    place: Place
    # The name that each placeholder would like. A formula has one, and a table one for each column.
    wanted: dict[str, str]
    body: Expr | DecisionTable
    # The placeholders that are the importer's own, and are left out if nothing reads them.
    optional: set[str] = field(default_factory=set)
    # It gives missing where its node does not run.
    is_guarded: bool = False

    def expressions(self) -> Iterator[Expr]:
        if self.is_guarded:
            yield self.place.runs
        if isinstance(self.body, DecisionTable):
            for row in self.body.rows:
                yield from (*row.conditions, *row.results.values())
        else:
            yield self.body


class Definitions:
    def __init__(self) -> None:
        self.all: list[Definition] = []
        self.owners: dict[str, Definition] = {}
        self.place = Place()
        self._count = 0

    def placeholder(self) -> str:
        self._count += 1
        return f"{_MARK}{self._count}"

    def add(
        self, wanted: dict[str, str], body: Expr | DecisionTable, optional: Iterable[str] = ()
    ) -> None:
        # With the guard, `check` knows when a table is reached.
        is_guarded = isinstance(body, DecisionTable) and body.strategy == "first"
        self.all.append(Definition(self.place, wanted, body, set(optional), is_guarded))
        self.owners |= dict.fromkeys(wanted, self.all[-1])

    def let(self, name: str, expr: Expr, optional: bool = False) -> tree.Name:
        key = self.placeholder()
        self.add({key: name}, expr, [key] * optional)
        return tree.Name(key)

    def wanted(self, expr: Expr) -> str:
        """Return the name that a placeholder would like, or else the empty text."""
        key = expr.name if isinstance(expr, tree.Name) else ""
        return self.owners[key].wanted[key] if key in self.owners else ""

    def guard(self, expr: Expr) -> Expr:
        """Return `x` for `if its node runs then x else missing`, and move that test into `x`."""
        match expr:
            case tree.Conditional((test, tree.Name(key) as name, tree.Missing())):
                owner = self.owners.get(key)
                collects = owner and getattr(owner.body, "strategy", "") == "collect"
                if owner and not collects and logic.same(owner.place.runs, test):
                    owner.is_guarded = True
                    return name
        return expr

    def outputs(self, exprs: dict[str, Expr]) -> dict[str, str]:
        """Return the placeholder of each output, and define those that have none."""
        found = {}
        self.place = Place()
        for name, expr in exprs.items():
            key = expr.name if isinstance(expr, tree.Name) else ""
            owner = self.owners.get(key)
            # An extra cannot have every name.
            is_extra = owner and key != next(iter(owner.wanted))
            if not owner or owner.wanted[key] != name or (is_extra and name in _RESERVED_EXTRAS):
                key = self.let(name, expr).name
            found[name] = key
        return found

    def prune(self, outputs: Iterable[str]) -> Counter[str]:
        """Drop the optional parts that nothing needs, and return how often each name is read."""
        reads, kept = Counter(outputs), []
        for part in reversed(self.all):
            part.wanted = {
                k: n for k, n in part.wanted.items() if reads[k] or k not in part.optional
            }
            if part.wanted:
                kept.append(part)
                reads.update(n.name for e in part.expressions() for n in tree.names_in(e))
        self.all = kept[::-1]
        return reads


class Writer:
    """Names the definitions, and makes declarations of them."""

    def __init__(
        self, parts: list[Definition], outputs: dict[str, str], reads: Counter[str]
    ) -> None:
        self.declarations: list[tree.Let | tree.Decision] = []
        self.comments: Comments = {}
        # By output: the name by which a test expects it.
        self.expected: dict[str, str] = {}
        inputs = {name for name in reads if not name.startswith(_MARK)}
        self._unique, self._reads = UniqueNames(inputs), reads
        self._outputs = {key: name for name, key in outputs.items()}
        self._names = {
            key: self._unique.fresh(OVERWRITTEN * (name in inputs) + name)
            for name, key in outputs.items()
        }
        self._taken = inputs | set(outputs)
        self._meanings: dict[str, Expr] = {}
        node = ""
        for part in parts:
            before = len(self.declarations)
            if isinstance(part.body, DecisionTable):
                self._table(part, part.body)
            else:
                self._formula(part, part.body)
            if len(self.declarations) > before and part.place.node != node:
                node = part.place.node
                self.comments[(self.declarations[before].name,)] = node

    def _resolve(self, expr: Expr) -> Expr:
        def change(node: Expr) -> Expr:
            if isinstance(node, tree.Conditional):
                pairs = list(zip(node.operands[::2], node.operands[1::2], strict=False))
                while pairs and logic.same(pairs[-1][1], node.operands[-1]):
                    pairs.pop()
                return logic.cases(pairs, node.operands[-1]) if pairs else node.operands[-1]
            return self._meanings.get(node.name, node) if isinstance(node, tree.Name) else node

        return logic.tidy(tree.rewrite(expr, change))

    def _name(self, key: str, part: Definition) -> str:
        wanted = part.wanted[key]
        if wanted in self._taken and (node := identifier(part.place.node, "")):
            wanted = f"{wanted}_from_{node}"
        name = self._names.get(key) or self._unique.fresh(wanted)
        self._taken.add(name)
        self._meanings[key] = tree.Name(name)
        if key in self._outputs:
            self.expected[self._outputs[key]] = name
        return name

    def _formula(self, part: Definition, expr: Expr) -> None:
        ((key, wanted),) = part.wanted.items()
        guarded = logic.cases([(part.place.runs, expr)], tree.Missing())
        expr = self._resolve(guarded if part.is_guarded else expr)
        is_short = isinstance(expr, tree.Name | tree.Literal)
        is_once = self._reads[key] <= 1 and logic.size(expr) < 30
        if key in self._outputs:
            self.declarations.append(tree.formula(self._name(key, part), expr))
        elif wanted in self._taken and (is_short or is_once):
            self._meanings[key] = expr  # This is better than a name with a number.
        else:
            self.declarations.append(tree.Let(self._name(key, part), expr))

    def _table(self, part: Definition, table: DecisionTable) -> None:
        first, *others = part.wanted
        names = {first: self._name(first, part)}
        aliases, extras = [], UniqueNames(_RESERVED_EXTRAS)
        for key in others:
            name = self._name(key, part)
            is_output = key in self._outputs
            short = part.wanted[key].rpartition(".")[2]
            # An extra with the name of an output would be taken for that output.
            is_taken = short in self._outputs.values()
            names[key] = extras.fresh(
                name if is_output else name.rpartition(".")[2] if is_taken else short
            )
            projection = f"{names[first]}.{names[key]}"
            if "." in names[key] and self._reads[key] > is_output:
                aliases.append(tree.Let(name, tree.Name(projection)))
            else:
                self._meanings[key] = tree.Name(projection)
                if is_output:
                    self.expected[self._outputs[key]] = projection
        rows = list(table.rows)
        if part.is_guarded and not is_true(part.place.runs):
            last = rows[-1:] if rows and is_true(rows[-1].conditions[0]) else []
            numbered = map(_numbered, count(1), rows[: len(rows) - len(last)])
            rows = [Row([part.place.idle], {}, name="not_reached"), *numbered, *last]
        rows = [_changed(row, names, self._resolve) for row in rows]
        named = replace(table, name=names[first], outputs=list(names.values()), rows=rows)
        decision, comments = to_decision(named)
        self.declarations += [decision, *aliases]
        self.comments |= comments


def _numbered(number: int, row: Row) -> Row:
    """Keep a row's number in its name, unless its label names it."""
    return row if name_of(row.label) else replace(row, name=f"r{number}")


def _changed(row: Row, names: dict[str, str], change: Callable[[Expr], Expr]) -> Row:
    results = {names[key]: change(expr) for key, expr in row.results.items() if key in names}
    return replace(row, conditions=[*map(change, row.conditions)], results=results)
