"""A ruleset that has passed every check: what the engine and the tools work on."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import assert_never

from ruleforge.language import tree
from ruleforge.language.diagnostics import Findings, Source
from ruleforge.language.missing_marks import marks_for, written_marks
from ruleforge.language.spelling import spell_bare
from ruleforge.language.tree import Decision, Expr, Input, Let, Projection
from ruleforge.language.type_checker import TypeChecker
from ruleforge.language.types import Type, ValueType, field_path, innermost
from ruleforge.language.unification import TypeVariable

Step = Let | Decision | Projection
Definition = Input | Step


@dataclass(frozen=True)
class Program:
    source: Source
    # As it was written, with the declarations of included files in place.
    file: tree.File
    # With functions expanded. In file order, then the projections and the inferred inputs.
    definitions: Mapping[str, Definition]
    # By name, and by the path of each of the `fields`.
    types: Mapping[str, ValueType]
    # By decision and extra.
    extra_types: Mapping[tuple[str, str], ValueType]
    # The names that each definition reads directly.
    reads: Mapping[str, tuple[str, ...]]
    # The inferred inputs that are only tested for being missing. They take a value of any type,
    # which is read as the empty text.
    untyped: frozenset[str] = frozenset()
    # The most items that a list input may hold, with those of the lists in it. See growth.py.
    item_limit: int = 100_000

    @cached_property
    def scalar_types(self) -> dict[str, Type]:
        """By name, its type or, for a list, that of its items. Lists of records have none."""
        found = ((name, innermost(kind)) for name, kind in self.types.items())
        return {name: kind for name, kind in found if isinstance(kind, Type)}

    @cached_property
    def fields(self) -> dict[str, Input]:
        """The fields of the items of list inputs, each named by its path, as `items[].price`."""
        inputs = (node for node in self.definitions.values() if isinstance(node, Input))
        return {field.name: field for node in inputs for field in fields_within(node)}

    def type_of(self, expr: Expr) -> ValueType:
        """Return the type of any well-typed expression over the ruleset's names."""
        checker = TypeChecker(self._type_variables, Findings(self.source), checked=True)
        return checker.of(expr).resolved()

    @cached_property
    def _type_variables(self) -> dict[str, TypeVariable]:
        return {name: TypeVariable.of(kind) for name, kind in self.types.items()}

    @cached_property
    def decisions(self) -> dict[str, Decision]:
        return {name: d for name, d in self.definitions.items() if isinstance(d, Decision)}

    @cached_property
    def final_decision(self) -> str | None:
        """The decision that no other reads, if there is just one such."""
        direct = (name for decision in self.decisions for name in self.reads[decision])
        read = set(dependency_order(self.reads, direct))
        first, *others = (name for name in self.decisions if name not in read)
        return None if others else first

    @cached_property
    def field_names(self) -> frozenset[str]:
        """The names of all inputs."""
        return frozenset(name for name, d in self.definitions.items() if isinstance(d, Input))

    @cached_property
    def input_attributes(self) -> tuple[tree.Attribute, ...]:
        """The attributes of the `inputs` blocks themselves."""
        return tuple(dict.fromkeys(a for block in self._blocks for a in block.attributes))

    @property
    def _blocks(self) -> list[tree.Inputs]:
        return [node for node in self.file.declarations if isinstance(node, tree.Inputs)]

    @property
    def spellings(self) -> dict[str, str]:
        """The `decimal` and `date_format` attributes of the `inputs` block, where given."""
        return {a.name: str(a.value) for a in self.input_attributes if a.name != "missing"}

    @cached_property
    def units(self) -> dict[str, str]:
        """By input, the unit or currency that its cells may carry in a data file, where given."""
        inputs = (node for block in self._blocks for node in block.inputs)
        return {n.name: str(a.value) for n in inputs for a in n.attributes if a.name == "unit"}

    @cached_property
    def missing_marks(self) -> dict[str, tuple[tree.Value, ...]]:
        """By input or field, the texts and the values of its type that mean missing, if any do."""
        return {
            node.name: marks_for(marks, self.scalar_types.get(node.name, Type.TEXT))
            for block in self._blocks
            for declared in block.inputs
            for node in (declared, *fields_within(declared))
            if (marks := written_marks((*block.attributes, *node.attributes)))
        }

    def label_marks(self, decision: str) -> list[tree.Value]:
        """Return the marks that mean a missing label. Only numbers and listed values have any."""
        values = [literal.value for literal in self.decisions[decision].values]
        kind = self.scalar_types.get(decision, Type.TEXT)
        if not values and kind is Type.NUMBER:
            values = [0.0, 1.0]  # The labels that a score ranks.
        marks = marks_for(written_marks(self.input_attributes), kind)
        own = {*values, *map(spell_bare, values)}
        return [mark for mark in marks if values and mark not in own]

    @property
    def declares_inputs(self) -> bool:
        return bool(self._blocks)

    @property
    def tests(self) -> list[tree.Test]:
        return [node for node in self.file.declarations if isinstance(node, tree.Test)]

    def inputs(self, targets: Iterable[str]) -> list[Input]:
        """The inputs that the targets depend on, in file order."""
        needed = set(dependency_order(self.reads, targets))
        return [d for d in self.definitions.values() if isinstance(d, Input) and d.name in needed]

    def input_names(self, targets: Iterable[str]) -> list[str]:
        return [field.name for field in self.inputs(targets)]

    def steps(self, targets: Iterable[str]) -> list[Step]:
        """Return the targets and the steps that they need, in dependency order."""
        ordered = (self.definitions[name] for name in dependency_order(self.reads, targets))
        return [step for step in ordered if not isinstance(step, Input)]

    def may_be_missing(self, target: str) -> list[str]:
        """The inputs and lets that a decision depends on, sorted."""
        needed = dependency_order(self.reads, [target])
        return sorted(name for name in needed if isinstance(self.definitions[name], Input | Let))

    def resolve(self, expr: Expr) -> Expr:
        """Follow the names of lets to the expression that they stand for."""
        while isinstance(expr, tree.Name) and isinstance(let := self.definitions[expr.name], Let):
            expr = let.expr
        return expr

    def count_tests(self, condition: Expr) -> int:
        """Return the number of atomic tests. A range is two, and a let counts as its expression."""
        return _count(condition, self._let_counts[sum], sum)[0]

    def specificity(self, member: tree.Rule | tree.Group) -> int:
        """The fewest tests that can make a rule fire. A group counts none."""
        if isinstance(member, tree.Group):
            return 0
        return _count(member.condition, self._let_counts[min], min)[0]

    def ranking(self, block: tree.Block) -> list[int]:
        """Return the places of a block's members, strongest first as far as that is fixed."""
        members = block.members
        order = list(range(len(members)))
        if block.strategy.by_specificity:
            order.sort(key=lambda place: self.specificity(members[place]), reverse=True)
        order.sort(key=lambda place: members[place].number("priority", 0.0), reverse=True)
        return order

    @cached_property
    def _let_counts(self) -> dict[object, dict[str, tuple[int, int]]]:
        """The result of `_count` for each let, under `sum` and under `min`."""
        counts: dict[object, dict[str, tuple[int, int]]] = {sum: {}, min: {}}
        for let in (step for step in self.steps(self.definitions) if isinstance(step, Let)):
            for either in (sum, min):
                counts[either][let.name] = _count(let.expr, counts[either], either)
        return counts


def fields_within(node: Input) -> Iterator[Input]:
    """Yield the fields of a list's items, and theirs in turn, each named by its path."""
    for field in node.fields:
        yield (named := replace(field, name=field_path(node.name, field.name)))
        yield from fields_within(named)


def _count(
    expr: Expr, lets: Mapping[str, tuple[int, int]], either: Callable[[Iterable[int]], int]
) -> tuple[int, int]:
    """Return the number of tests in a condition and in its negation. `either` combines an `or`."""

    def visit(node: Expr, parts: list[tuple[int, int]]) -> tuple[int, int]:
        match node:
            case tree.And():
                return sum(plain for plain, _ in parts), either(negated for _, negated in parts)
            case tree.Or():
                return either(plain for plain, _ in parts), sum(negated for _, negated in parts)
            case tree.Not():
                return parts[0][::-1]
            case tree.Compare():
                return len(node.operators), len(node.operators)
            case tree.Literal() | tree.ListOf() | tree.Arithmetic() | tree.Negate():
                return 0, 0
            case tree.Missing() | tree.ListExpr() | tree.Comprehension():
                return 0, 0
            case tree.Expansion():
                return parts[0]
            case tree.Name():
                return lets.get(node.name, (1, 1))
            case tree.In() | tree.IsMissing() | tree.Call() | tree.Conditional() | tree.Variable():
                return 1, 1
            case _:
                assert_never(node)

    return tree.fold(expr, visit)


def dependency_order(
    reads: Mapping[str, tuple[str, ...]],
    targets: Iterable[str],
    on_cycle: Callable[[list[str]], None] | None = None,
) -> list[str]:
    """Return a topological order, by iterative depth-first search, as chains may be very long."""
    done: dict[str, None] = {}
    for target in targets:
        path = {} if target in done else {target: iter(reads.get(target, ()))}
        while path:
            name = next(reversed(path))
            needed = next(path[name], None)
            if needed is None:
                done[path.popitem()[0]] = None
            elif needed in path:
                if on_cycle:
                    on_cycle(list(path)[list(path).index(needed) :])
            elif needed not in done:
                path[needed] = iter(reads.get(needed, ()))
    return list(done)
