"""The record path: compiles decisions into one Python function of a record."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ruleforge.engine import reference, strategies
from ruleforge.engine.codegen import Writer
from ruleforge.engine.errors import ConflictError
from ruleforge.engine.outcome import Outcome, to_outcome
from ruleforge.engine.records import Record, check_record, fetch, read_input, required_error
from ruleforge.engine.strategies import Candidate
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import EXACT_INTEGERS
from ruleforge.language.vocabulary import Type

# Gives an outcome for each target, in order.
Decider = Callable[[Record], tuple[Outcome, ...]]

# When a field's value, here `{0}`, can be used as it is.
_READY = {
    Type.NUMBER: "type({0}) is float and {0} == {0}",
    Type.TEXT: "type({0}) is str",
    Type.BOOL: "type({0}) is bool",
    Type.DATE: "False",
}


def compile_decisions(program: Program, targets: Sequence[str]) -> Decider:
    writer = _Compiler(program)
    writer.function(targets)
    namespace = dict(writer.constants)
    exec(compile("\n".join(writer.lines), "<ruleforge>", "exec"), namespace)
    decide: Decider = namespace["decide"]
    return decide


class _Compiler(Writer):
    def __init__(self, program: Program) -> None:
        super().__init__()
        self.program = program
        self.verdicts: dict[str, str] = {}

    def call(self, function: Callable[..., Any], *arguments: str) -> str:
        return f"{self.constant(function)}({', '.join(arguments)})"

    def function(self, targets: Sequence[str]) -> None:
        program = self.program
        self.lines.append("def decide(record):")
        self.line(f"if type(record) is not dict: {self.call(check_record, 'record')}")
        self.line("get, missing = record.get, set()")
        for field in program.inputs(targets):
            self.read(field)
        self.line("try:")
        self.depth += 1
        for step in program.steps(targets):
            if isinstance(step, tree.Let):
                self.let(step)
            else:
                self.verdicts[step.name] = self.block(step, step)
                self.variables[step.name] = self.assign(f"{self.verdicts[step.name]}.value")
        self.depth -= 1
        # A later step may yet have an InputError, which comes first.
        self.line(f"except {self.constant(ConflictError)}:")
        self.line(f" {self.call(partial(reference.run, program, targets=targets), 'record')}")
        self.line(" raise")
        self.line(f"return ({''.join(f'{self.outcome(name)}, ' for name in targets)})")

    def read(self, field: tree.Input) -> None:
        kind, name = self.program.types[field.name], self.constant(field.name)
        variable = self.variables[field.name] = self.assign(f"get({name})")
        ready = _READY[kind].format(variable)
        if field.has("closed"):
            ready += f" and {variable} in {self.constant({v.value for v in field.values})}"
        self.line(f"if {ready}: pass")
        if kind is Type.NUMBER and not field.has("closed"):
            small = f"-{EXACT_INTEGERS} < {variable} < {EXACT_INTEGERS}"
            self.line(f"elif type({variable}) is int and {small}: {variable} = float({variable})")
        self.line("else:")
        raw = self.call(fetch, "record", name)
        self.line(f" {variable} = {self.call(partial(read_input, field, kind), raw)}")
        self.line(f" if {variable} is None: missing.add({name})")

    def let(self, let: tree.Let) -> None:
        variable = self.variables[let.name] = self.value(let.expr)
        name = self.constant(let.name)
        if let.has("required"):
            self.line(f"if {variable} is None: raise {self.call(required_error, name)}")
        else:
            self.line(f"if {variable} is None: missing.add({name})")

    def outcome(self, name: str) -> str:
        own = self.constant(frozenset(self.program.may_be_missing(name)))
        missing = f"sorted(missing & {own}) if missing else []"
        decision = self.constant(self.program.decisions[name])
        return self.call(to_outcome, decision, self.verdicts[name], missing)

    def block(self, decision: tree.Decision, block: tree.Block) -> str:
        """Write a decision or a group, and name the variable that holds its verdict."""
        if block.strategy.text in ("first", "specific"):
            return self.first_hit(decision, block)
        fired = self.assign("[]")
        for member in block.members:
            self.line(f" {fired}.append({self.when_fires(decision, member)})")
        otherwise = self.offer(block.otherwise) if block.otherwise else "None"
        return self.assign(
            self.call(partial(strategies.resolve, decision, block), fired, otherwise)
        )

    def first_hit(self, decision: tree.Decision, block: tree.Block) -> str:
        """The members' rank is fixed, so try them in that order and stop at one that fires."""

        def rank(member: tree.Rule | tree.Group) -> tuple[float, int]:
            tests = self.program.specificity(member) if block.strategy.text == "specific" else 0
            return -member.priority, -tests

        verdict = self.assign(self.constant(strategies.resolve(decision, block, [], None)))
        self.line("while True:")
        self.depth += 1
        for member in sorted(block.members, key=rank):
            self.line(f" {verdict} = {self.sole(self.when_fires(decision, member))}; break")
        if block.otherwise:
            self.line(f"{verdict} = {self.sole(self.offer(block.otherwise))}")
        self.line("break")
        self.depth -= 1
        return verdict

    def sole(self, candidate: str) -> str:
        if candidate in self.constants:
            return self.constant(strategies.sole(self.constants[candidate]))
        return self.call(strategies.sole, candidate)

    def when_fires(self, decision: tree.Decision, member: tree.Rule | tree.Group) -> str:
        """Open an `if` for the member firing, and give the code of its candidate."""
        if isinstance(member, tree.Group):
            deciding = f"{self.block(decision, member)}.deciding"
            self.line(f"if {deciding}:")
            return self.call(partial(strategies.group_candidate, member), deciding)
        self.line(f"if {self.condition(member.condition)}:")
        self.depth += 1
        candidate = self.offer(member)
        self.depth -= 1
        return candidate

    def offer(self, branch: tree.Branch) -> str:
        value = self.value(branch.result)
        extras = {extra.name: self.value(extra.expr) for extra in branch.extras}
        known = self.constants
        fixed = strategies.candidate(
            branch, known.get(value), {name: known.get(code) for name, code in extras.items()}, 0
        )
        if all(code in known for code in (value, *extras.values())):
            return self.constant(fixed)
        items = ", ".join(f"{self.constant(name)}: {code}" for name, code in extras.items())
        return self.call(Candidate, value, f"{{{items}}}", f"*{self.constant(fixed[2:])}")
