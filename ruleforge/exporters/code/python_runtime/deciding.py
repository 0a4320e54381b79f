"""Runs the lets and decisions of an exported module, in the order of `engine/reference.py`."""

from __future__ import annotations

from collections import abc
from typing import Any

from .errors import ConflictError, UsageError, _listing, _missing_error
from .inputs import _Input, _Reader
from .records import _KnownNames
from .strategies import _Hit


class _Step:
    """A let or a decision: its function, and the names that the function reads.

    A decision lists as `calculated` the inputs that reach arithmetic on the way to it.
    """

    # Whether an outcome lists it if it is missing.
    is_reported = False

    def __init__(
        self,
        name: str,
        compute: abc.Callable[[Any], Any],
        reads: list[str],
        required: bool = False,
        calculated: abc.Sequence[str] = (),
    ) -> None:
        self.name, self.compute, self.reads = name, compute, reads
        self.required, self.calculated = required, calculated

    def run(self, values: dict[str, Any], hits: dict[str, _Hit]) -> None:
        raise NotImplementedError


class _Let(_Step):
    is_reported = True

    def run(self, values: dict[str, Any], hits: dict[str, _Hit]) -> None:
        value = values[self.name] = self.compute(values)
        if value is None and self.required:
            raise _missing_error(self.name)


class _Decision(_Step):
    def run(self, values: dict[str, Any], hits: dict[str, _Hit]) -> None:
        hit = hits[self.name] = self.compute(values) or _Hit(None, None, None, behind=[])
        values[self.name] = hit.value


class _Extra(_Step):
    """Gives the name `decision.extra` its value."""

    def __init__(self, name: str, decision: str, extra: str) -> None:
        super().__init__(name, lambda hit: (hit.extras or {}).get(extra), [decision])

    def run(self, values: dict[str, Any], hits: dict[str, _Hit]) -> None:
        values[self.name] = self.compute(hits[self.reads[0]])


class _Plan:
    """All that some decisions depend on, each step after those that it reads."""

    def __init__(self, ruleset: _Ruleset, targets: abc.Sequence[str]) -> None:
        self.targets = targets
        self.steps: list[_Step] = []
        # A stack in place of recursion, since a chain of lets may be of any length.
        seen: set[str] = set()
        stack: list[str | _Step] = [*reversed(targets)]
        while stack:
            item = stack.pop()
            if isinstance(item, _Step):
                self.steps.append(item)
            elif item not in seen:
                seen.add(item)
                if step := ruleset.steps.get(item):
                    stack += [step, *reversed(step.reads)]
        inputs = [field for field in ruleset.inputs if field.name in seen]
        self.calculated = {name for t in targets for name in ruleset.steps[t].calculated}
        self.read = _Reader(inputs, ruleset.known).read
        self.optional = sorted(seen - {step.name for step in self.steps if not step.is_reported})

    def run(self, record: Any) -> tuple[dict[str, Any], dict[str, _Hit]]:
        values = self.read(record, self.calculated)
        hits: dict[str, _Hit] = {}
        conflict = None
        for step in self.steps:
            if conflict is None or all(name in values for name in step.reads):
                try:
                    step.run(values, hits)
                except ConflictError as error:
                    conflict = conflict or error  # It waits, since bad input comes first.
        if conflict:
            raise conflict
        return values, hits

    def outcome(self, values: dict[str, Any], hits: dict[str, _Hit]) -> dict[str, Any]:
        hit = hits[self.targets[0]]
        return {
            "value": _plain(hit.value),
            "rule": hit.rule,
            "rules": [hit.rule] if hit.behind is None else [each.rule for each in hit.behind],
            "confidence": hit.confidence,
            "extras": {name: _plain(v) for name, v in hit.extras.items()} if hit.extras else {},
            "missing": [name for name in self.optional if values[name] is None],
        }


class _Ruleset:
    """`unread` are inputs that no decision reads, and that could pass for a misspelling."""

    def __init__(
        self,
        decisions: abc.Sequence[str],
        inputs: list[_Input],
        steps: list[_Step],
        unread: abc.Sequence[str] = (),
    ) -> None:
        self.decisions, self.inputs = [*decisions], inputs
        self.known = _KnownNames([*(field.name for field in inputs), *unread])
        self.steps = {step.name: step for step in steps}
        self.whole = _Plan(self, self.decisions)
        # Made on first use. Threads that race make the same plan twice, which is harmless.
        self.plans: dict[str | None, _Plan] = {}
        final = [*set(decisions).difference(*(step.reads for step in steps))]
        if len(final) == 1:
            self.plans[None] = self.plan(final[0])

    def plan(self, decision: str | None) -> _Plan:
        if decision not in self.plans:
            if decision is None or decision not in self.decisions:
                several = "the ruleset has several decisions"
                fault = several if decision is None else f"there is no decision named {decision}"
                raise UsageError(f"{fault}; name one of {_listing(self.decisions, 'or')}")
            self.plans[decision] = _Plan(self, [decision])
        return self.plans[decision]

    def decide(self, record: Any, decision: str | None) -> dict[str, Any]:
        plan = self.plans.get(decision) or self.plan(decision)
        values, hits = plan.run(record)
        return plan.outcome(values, hits)

    def decide_all(self, record: Any) -> dict[str, dict[str, Any]]:
        values, hits = self.whole.run(record)
        return {name: self.plan(name).outcome(values, hits) for name in self.decisions}


def _plain(value: Any) -> Any:
    """The rules hold all but long whole numbers as floats. Callers get a whole one as an int."""
    if type(value) is float:
        return int(value) if value.is_integer() and abs(value) < 2**53 else value
    if type(value) is dict:
        return {name: _plain(field) for name, field in value.items()}
    return [_plain(item) for item in value] if type(value) is list else value
