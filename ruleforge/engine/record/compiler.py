"""The record path: compiles decisions into one Python function of a record."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from ruleforge.engine import reference
from ruleforge.engine.fields import Record
from ruleforge.engine.inputs import InputReader, required_error
from ruleforge.engine.outcome import Outcome, extra_of, extras_of, plain
from ruleforge.engine.record.expressions import Writer
from ruleforge.engine.record.inputs import InputWriter
from ruleforge.engine.record.strategies import BlockWriter
from ruleforge.errors import ConflictError
from ruleforge.language import tree
from ruleforge.language.gc_pause import collector_paused
from ruleforge.language.program import Program
from ruleforge.language.types import ListType, Type

# Gives the outcome of one decision, or a dict of them by name.
Decider = Callable[[Record], Any]


class _Unfrozen:
    """Becomes an Outcome once it is filled, which takes a quarter of the time of `Outcome()`."""


@collector_paused()
def compile_decisions(program: Program, targets: str | Sequence[str]) -> Decider:
    writer = _Compiler(program, [targets] if isinstance(targets, str) else targets)
    writer.function(as_dict=not isinstance(targets, str))
    namespace = dict(writer.constants)
    exec(compile("\n".join(writer.lines), "<ruleforge>", "exec"), namespace)
    decide: Decider = namespace["decide"]
    return decide


class _Compiler(Writer):
    def __init__(self, program: Program, targets: Sequence[str]) -> None:
        super().__init__()
        self.program, self.targets = program, targets
        self.verdicts: dict[str, str] = {}
        # The reference interpreter raises the right error when a record has several faults.
        self.refuse = partial(reference.run, program, targets=targets)

    def function(self, as_dict: bool) -> None:
        program, targets = self.program, self.targets
        # As defaults these are locals, which are quicker to read than builtins.
        self.lines.append(
            "def decide(record, type=type, float=float, str=str, int=int, dict=dict):"
        )
        self.line("missing = []")
        inputs = InputWriter(self, InputReader(program, targets), self.refuse)
        inputs.fetch(program.inputs(targets))
        for field in program.inputs(targets):
            inputs.read(field)
        with self.nested("try:"):
            for step in program.steps(targets):
                if isinstance(step, tree.Let):
                    self.let(step)
                elif isinstance(step, tree.Projection):
                    read = partial(extra_of, program.decisions[step.decision], name=step.extra)
                    self.variables[step.name] = self.assign(
                        self.call(read, self.verdicts[step.decision])
                    )
                else:
                    self.verdicts[step.name] = BlockWriter(self, program, step).block(step)
                    self.variables[step.name] = self.assign(f"{self.verdicts[step.name]}.value")
        # A later step may yet have an InputError, which comes first.
        with self.nested(f"except {self.constant(ConflictError)}:"):
            self.line(self.call(self.refuse, "record"))
            self.line("raise")
        self.line("if missing: missing.sort()")
        outcomes = {self.constant(name): self.outcome(name) for name in targets}
        items = ", ".join(f"{name}: {outcome}" for name, outcome in outcomes.items())
        self.line(f"return {{{items}}}" if as_dict else f"return {outcomes.popitem()[1]}")

    def let(self, let: tree.Let) -> None:
        variable = self.variables[let.name] = self.value(let.expr)
        name = self.constant(let.name)
        if let.has("required"):
            self.line(f"if {variable} is None: raise {self.call(required_error, name)}")
        else:
            self.line(f"if {variable} is None: missing.append({name})")

    def outcome(self, name: str) -> str:
        """Write what `Trace.outcome` does, without the steps that this decision cannot need."""
        decision, verdict = self.program.decisions[name], self.verdicts[name]
        strategy, value = decision.strategy, self.variables[name]
        if self.program.types[name] is Type.NUMBER or isinstance(
            self.program.types[name], ListType
        ):
            value = self.call(plain, value)
        deciding = self.assign(f"{verdict}.deciding")
        rule = self.assign(f"None if {deciding} is None else {deciding}.name")
        rules, extras, missing = f"[] if {rule} is None else [{rule}]", "{}", "missing"
        if strategy.pools:
            rules = self.assign("[]")
            self.line(f"for behind in {verdict}.behind: {rules}.append(behind.name)")
        if decision.extra_names:
            extras = self.call(extras_of, self.constant(decision), verdict)
        if len(self.targets) > 1:
            own = self.constant(frozenset(self.program.may_be_missing(name)))
            missing = f"[name for name in missing if name in {own}] if missing else []"
        outcome = self.assign(self.call(_Unfrozen))
        self.line(f"{outcome}.value = {value}")
        self.line(f"{outcome}.rule = {rule}")
        self.line(f"{outcome}.rules = {rules}")
        self.line(f"{outcome}.confidence = {verdict}.confidence")
        self.line(f"{outcome}.extras = {extras}")
        self.line(f"{outcome}.missing = {missing}")
        self.line(f"{outcome}.__class__ = {self.constant(Outcome)}")
        return outcome
