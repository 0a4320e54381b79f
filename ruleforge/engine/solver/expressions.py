"""Encodes a checked ruleset for the search: expressions as symbols, blocks as formulas."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import cached_property, partial

from ruleforge.engine.solver import aggregates, intervals, symbols
from ruleforge.engine.solver.formulas import TRUE, Formula, InCells, all_of
from ruleforge.engine.solver.lists import Layout
from ruleforge.engine.solver.operations import ExpressionEncoder
from ruleforge.engine.solver.space import Space, outline
from ruleforge.engine.solver.strategies import BlockEncoding, Entry, number
from ruleforge.engine.solver.symbols import Cases, Collected, Constant, Symbol, Total
from ruleforge.engine.solver.variables import Variable
from ruleforge.language import tree
from ruleforge.language.number_flow import calculated_inputs
from ruleforge.language.numbers import is_long
from ruleforge.language.program import Program
from ruleforge.language.types import Type, type_of


class Encoder(ExpressionEncoder):
    def __init__(self, space: Space, program: Program, targets: Sequence[str]) -> None:
        super().__init__(space, program)
        self.blocks: dict[str, BlockEncoding] = {}
        # By decision and group.
        self.groups: dict[tuple[str, str], BlockEncoding] = {}
        self.layouts: dict[str, Layout] = {}
        # By name, formulas for: it raises no error, it is present, and it has a declared value.
        self._accepted: dict[str, Formula] = {}
        self._present: dict[str, Formula] = {}
        self._listed: dict[str, Formula] = {}
        for field in program.inputs(targets):
            (self._list_input if field.depth else self._input)(field)
        for step in program.steps(targets):
            if isinstance(step, tree.Decision):
                self._decision(step)
            elif isinstance(step, tree.Projection):
                self._projection(step)
            else:
                self.names[step.name] = self.symbol(step.expr)
                if step.has("required"):
                    self._accepted[step.name] = symbols.present(space, self.names[step.name])

    def accepted(self, decision: str) -> Formula:
        """Return a formula for the records that raise no error before the decision's rules run."""
        parts = list(self._guards[decision])
        if self._has_long_literals:
            calculated = calculated_inputs(self.program, [decision])
            numbers = (v for v in self.inputs([decision]) if v.name in calculated and v.ordered)
            parts += [InCells(variable, variable.float_cells) for variable in numbers]
        read = self.program.input_names([decision]) if self._retyped else ()
        return all_of([*parts, *(~self.space.present(v) for v in self._retyped if v.name in read)])

    @cached_property
    def _guards(self) -> dict[str, dict[Formula, None]]:
        """By name, the formulas that a record must meet for no dependency to raise an error."""
        guards: dict[str, dict[Formula, None]] = {}
        for name in self.names:  # Each comes after those that it reads.
            own = guards[name] = {}
            for read in self.program.reads.get(name, ()):
                encoding = self.blocks.get(read)
                own |= guards[read]
                own[~encoding.conflict if encoding else self._accepted.get(read, TRUE)] = None
        return guards

    @cached_property
    def _retyped(self) -> list[Variable]:
        """The input variables to which another ruleset in the space gives a different type."""
        types = self.program.types
        return [
            v for v in self.space.inputs if outline(types.get(v.name, v.type)) != outline(v.type)
        ]

    @cached_property
    def _has_long_literals(self) -> bool:
        """Whether a cell may hold only long integers, which arithmetic would refuse."""
        numbers = (v for v in self.space.inputs if v.type is Type.NUMBER)
        return any(is_long(literal) for variable in numbers for literal in variable.literals)

    def preferences(self, names: Sequence[str]) -> list[Formula]:
        """Return soft constraints for examples, best first: declared values, then any values."""
        inputs = self.inputs(names)
        return [all_of(map(self.natural, inputs)), all_of(self._present[v.name] for v in inputs)]

    def natural(self, variable: Variable) -> Formula:
        return self._listed.get(variable.name) or self._present[variable.name]

    def encode_block(self, decision: tree.Decision, block: tree.Block) -> BlockEncoding:
        entries: list[Entry] = []
        for member in block.members:
            if isinstance(member, tree.Rule):
                tests = self.program.specificity(member) * (block.strategy.by_specificity)
                entries.append(self._entry(member, self.truth(member.condition).true, tests))
                continue
            inner = self.encode_block(decision, member)
            self.groups.setdefault((decision.name, member.name), inner)
            alike = self._intern(_signature(inner), object)
            for entry in (e for e in inner.in_file_order if e.branch):
                fires = self._intern((alike, entry.name), partial(inner.decides, entry))
                confidence = member.number("confidence", entry.confidence or 0.0)
                name = f"{member.name}.{entry.name}"
                entries.append(
                    replace(entry, name=name, member=member, fires=fires, confidence=confidence)
                )
        default = Entry("", None, None, TRUE, self.space.constant(None), frozenset(), None)
        if block.otherwise:
            default = self._entry(block.otherwise, TRUE, 0)
        declared = tuple(literal.value for literal in decision.values)
        ranking = self.program.ranking(block)
        return BlockEncoding(self.space.variables, block, ranking, declared, entries, default)

    def _entry(self, branch: tree.Branch, fires: Formula, tests: int) -> Entry:
        extras = frozenset((extra.name, self.symbol(extra.expr)) for extra in branch.extras)
        member = branch if isinstance(branch, tree.Rule) else None
        result = self.symbol(branch.result)
        entry = Entry(branch.name, branch, member, fires, result, extras, branch.confidence, tests)
        let = branch.confidence_name
        return replace(entry, computed_confidence=self.symbol(let)) if let else entry

    def _input(self, field: tree.Input) -> None:
        variable = self.variable(field.name)
        marks = self.program.missing_marks.get(field.name, ())
        own = frozenset(mark for mark in marks if type_of(mark) is variable.type)
        present = self._present[field.name] = self.space.test(variable, "not in", *own)
        marked = symbols.choice(present, variable, self.space.constant(None))
        self.names[field.name] = self._intern((variable, own), lambda: marked) if own else variable
        accepted = present if field.has("required") else TRUE
        if field.values:
            listed = self.space.test(variable, "in", *(literal.value for literal in field.values))
            self._listed[field.name] = listed & present if own else listed
            accepted &= listed | ~present if field.has("closed") else TRUE
        self._accepted[field.name] = accepted

    def _list_input(self, field: tree.Input) -> None:
        variable = self.names[field.name] = self.variable(field.name)
        layout = self.layouts[field.name] = Layout.of(self.program, field)
        variable.layout = variable.layout.merged(layout) if variable.layout else layout
        present = self._present[field.name] = self.space.present(variable)
        self._accepted[field.name] = present if field.has("required") else TRUE

    def _decision(self, decision: tree.Decision) -> None:
        encoding = self.blocks[decision.name] = self.encode_block(decision, decision)
        strategy = decision.strategy

        def meaning() -> Symbol:
            entries = [entry for entry in encoding.in_file_order if entry.branch]
            if encoding.has_winner:
                if not encoding.written:
                    return encoding.entries[0].result
                return Cases(list(encoding.by_result), encoding.gives)
            if strategy.aggregates and encoding.literal and None not in map(number, entries):
                items = [(encoding.counted(entry), number(entry)) for entry in entries]
                if strategy.collects:
                    return Collected(items)
                is_whole = all(abs(amount) < 2**32 and amount.is_integer() for _, amount in items)
                if is_whole and not decision.limits:
                    return Total(items)
            term = partial(
                self._term, self.program.types[decision.name], [tree.Name(decision.name)]
            )
            if strategy.extreme:
                offers = self._offers(encoding, encoding.in_file_order, lambda e: e.result)
                return term(aggregates.extreme(strategy.extreme, offers), (strategy, len(offers)))
            offers = self._offers(encoding, entries, lambda e: e.result)
            shape = (strategy, len(offers), has_default := bool(decision.otherwise))
            if strategy.adds:
                stages = aggregates.additions(self.space.constant(0.0), offers, has_default)
                return term([*stages, *aggregates.limits(decision)], (*shape, decision.limits))
            return term([(aggregates.collected, offers)], shape, False)

        key = "value", decision.limits, _signature(encoding)
        self.names[decision.name] = self._intern(key, meaning)

    def _projection(self, step: tree.Projection) -> None:
        encoding = self.blocks[step.decision]

        def extra(entry: Entry) -> Symbol:
            return dict(entry.extras).get(step.extra) or self.space.constant(None)

        def meaning() -> Symbol:
            if encoding.has_winner:
                masks = encoding.masks_by(extra)
                return Cases(
                    [*masks], lambda some: encoding.decided_by(sum(masks[s] for s in some))
                )
            term = partial(self._term, self.program.types[step.name], [tree.Name(step.name)])
            if sign := encoding.strategy.extreme:
                offers = self._offers(encoding, encoding.in_file_order, lambda e: e.result)
                offers += map(extra, encoding.in_file_order)
                return term([(partial(aggregates.extreme_extra, sign), offers)], None, False)
            entries = [entry for entry in encoding.in_file_order if entry.branch]
            given = [(encoding.counted(entry), extra(entry)) for entry in entries]
            items = [(counted, s.value) for counted, s in given if isinstance(s, Constant)]
            if len(items) == len(given):
                return Collected(items)
            return term([(aggregates.listed, self._offers(encoding, entries, extra))], None, False)

        self.names[step.name] = self._intern(("extra", step.extra, _signature(encoding)), meaning)

    def _offers(
        self, encoding: BlockEncoding, entries: Sequence[Entry], part: Callable[[Entry], Symbol]
    ) -> list[Symbol]:
        skipped = self.space.constant(intervals.SKIPPED)
        return [symbols.choice(encoding.counted(entry), part(entry), skipped) for entry in entries]


def _signature(encoding: BlockEncoding) -> Hashable:
    """Return a key that is equal for structurally equal blocks."""
    entries = encoding.in_file_order
    parts = [
        (e.name, e.fires, e.answer, e.priority, e.score, e.confidence, e.tests) for e in entries
    ]
    return encoding.strategy, encoding.declared, *parts
