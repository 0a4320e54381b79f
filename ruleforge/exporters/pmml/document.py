"""Writes the document: one RuleSetModel by `firstHit`, with derived fields for all else.

Its rules are those of the last decision to be worked out. Every decision has output fields, which
are missing where the engine would raise an error for that decision.
"""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ruleforge.exporters.pmml import limits
from ruleforge.exporters.pmml.builder import (
    FALSE,
    Fields,
    Term,
    all_of,
    any_of,
    compare,
    constant,
    negation,
    when,
)
from ruleforge.exporters.pmml.expressions import Scope
from ruleforge.exporters.pmml.inputs import Input, lost_digits
from ruleforge.exporters.pmml.ordering import Entry, RuleOrder
from ruleforge.exporters.pmml.strategies import BlockFields, may_conflict
from ruleforge.exporters.pmml.xml_writer import XmlWriter, declaration, document, element
from ruleforge.exporters.registry import Request
from ruleforge.language import tree
from ruleforge.language.gc_pause import collector_paused
from ruleforge.language.program import Program
from ruleforge.language.types import Type


@collector_paused()
def write(request: Request) -> str:
    program = request.rules._program
    limits.check(program, request.targets)
    writer = _Writer(program, request.targets)
    origin = f"Exported from the ruleset {request.rules.content_hash}"
    header = element("Header", element("Application", name="ruleforge"), description=origin)
    model, functions = writer.model(), writer.xml.functions()
    defined = [element("TransformationDictionary", *functions)] if functions else []
    parts = header, writer.dictionary(), *defined, model
    return document(element("PMML", *parts, xmlns="http://www.dmg.org/PMML-4_4", version="4.4"))


class _Writer:
    def __init__(self, program: Program, targets: tuple[str, ...]) -> None:
        self.program, self.targets = program, targets
        self.inputs = [Input(program, field) for field in program.inputs(targets)]
        self.fields = Fields([*program.input_names(targets), *targets])
        # Callers look these up, so they are named before any derived field.
        self.outputs = {name: self._output_names(program.decisions[name]) for name in targets}
        last = program.decisions[program.steps(targets)[-1].name]
        self.blocks: dict[str, BlockFields] = {}
        # By name, the condition under which there is no answer: mostly, the engine raises an error.
        self.faults: dict[str, Term] = {}
        self._translate()
        self.has_gaps = self.faults[last.name] != FALSE or not _always_applies(last)
        # JPMML fails on a record for which a RuleSet has no score, and loses every other output.
        may_fail = len(targets) > 1 and self.has_gaps
        # Where its scores cannot be the results, they are the rules' names.
        self.scores_results = _has_fixed_results(last) and not may_fail
        self.target = (
            last.name if self.scores_results else self.fields.names.fresh(f"{last.name}:rule")
        )
        self.last = self.blocks[last.name]
        self.hits = self.last.order.first_hits(last)
        self.xml = XmlWriter(self.fields)

    def _output_names(self, decision: tree.Decision) -> dict[str, str]:
        extras = () if decision.strategy.aggregates else decision.extra_names
        names = {"predicted": f"predicted_{decision.name}"}
        names |= {part: f"{decision.name}_{part}" for part in ("rule", "confidence", *extras)}
        return {part: self.fields.names.fresh(name) for part, name in names.items()}

    def _translate(self) -> None:
        scope, program = Scope(self.program, self.fields), self.program
        for field in self.inputs:
            value = scope.names[field.name] = field.value(self.fields)
            self._note_fault(field.name, field.fault(value))
        for step in program.steps(self.targets):
            if isinstance(step, tree.Let):
                scope.define(step)
                lacking = scope.is_missing(step) if step.has("required") else FALSE
                self._note_fault(step.name, any_of([lacking, scope.inexact(step)]))
                continue
            if isinstance(step, tree.Projection):
                scope.names[step.name] = self.blocks[step.decision].extra(step.extra)
                self._note_fault(step.name, FALSE)
                continue
            block = self.blocks[step.name] = BlockFields(scope, RuleOrder(program, step))
            is_list = step.strategy.collects
            scope.names[step.name] = block.collected() if is_list else block.value()
            conflict = block.conflict() if may_conflict(program, step) else FALSE
            inexact = lost_digits(program, step, self.fields), scope.inexact(step)
            self._note_fault(step.name, any_of([conflict, *inexact]))

    def _note_fault(self, name: str, own: Term) -> None:
        inherited = (self.faults[read] for read in self.program.reads.get(name, ()))
        fault = any_of(dict.fromkeys([*inherited, own]))
        self.faults[name] = self.fields.share(fault, f"{name}:fault")

    def dictionary(self) -> Element:
        fields = [field.data_field() for field in self.inputs]
        kind, values = self.last.type, self.last.decision.values
        if not self.scores_results:
            kind, values = Type.TEXT, ()
        listed = (element("Value", value=literal.value) for literal in values)
        target = declaration("DataField", self.target, kind, *listed, optype="categorical")
        return element("DataDictionary", *fields, target, numberOfFields=len(fields) + 1)

    def model(self) -> Element:
        schema = element(
            "MiningSchema",
            *(field.mining_field() for field in self.inputs),
            element("MiningField", name=self.target, usageType="target"),
        )
        output, rule_set = element("Output", *self._output_fields()), self._rule_set()
        derived = self.xml.derived_fields()
        local = [element("LocalTransformations", *derived)] if derived else []
        names = {"modelName": self.last.decision.name, "functionName": "classification"}
        return element("RuleSetModel", schema, output, *local, rule_set, **names)

    def _output_fields(self) -> Iterator[Element]:
        for name, outputs in self.outputs.items():
            block = self.blocks[name]
            features = self._features() if block is self.last else {}
            for part, output in outputs.items():
                term = when(negation(self.faults[name]), block.outcome(part))
                made = declaration("OutputField", output, term.type)
                made.set("feature", features.get(part, "transformedValue"))
                if part not in features:
                    made.append(self.xml.reference(term, f"{name}:{part}"))
                elif part == "predicted":
                    made.set("optype", "categorical")
                yield made

    def _features(self) -> dict[str, str]:
        """The parts of the last decision's outcome that the RuleSet itself gives."""
        decision = self.last.decision
        # pypmml turns a missing bool prediction into false.
        may_be_false = self.last.type is Type.BOOL and self.has_gaps
        if may_be_false or not self.scores_results:
            return {}
        is_plain = self.hits is not None and self.faults[decision.name] == FALSE
        computes = any(branch.confidence_name for _, branch in decision.branches())
        if not is_plain or computes or decision.extra_names or len(self.outputs) > 1:
            return {"predicted": "predictedValue"}
        return {"predicted": "predictedValue", "rule": "entityId", "confidence": "confidence"}

    def _rule_set(self) -> Element:
        last, name = self.last, self.last.decision.name
        # A default has no condition, so where a fault must stop it, it is the last of the rules.
        otherwise = last.decision.otherwise if self.faults[name] == FALSE else None
        rules = [
            self._rule(entry)
            for entry in (last.order.entries if self.hits is None else self.hits)
            if entry.branch is not otherwise
        ]
        default: dict[str, tree.Value] = {}
        if otherwise:
            score = self._score(last.order.of(otherwise)[0])
            default = {"defaultScore": score, "defaultConfidence": otherwise.confidence}
        elif not self.scores_results:
            default = {"defaultScore": "", "defaultConfidence": 0}
        method = element("RuleSelectionMethod", criterion="firstHit")
        return element("RuleSet", method, *rules, **default)

    def _rule(self, entry: Entry) -> Element:
        if self.hits is None:
            decides = compare(self.last.place, "=", constant(entry.place))
        else:
            decides = self.last.fires(entry)
        sound = negation(self.faults[self.last.decision.name])
        return element(
            "SimpleRule",
            self.xml.predicate(all_of([sound, decides])),
            id=entry.name,
            score=self._score(entry),
            confidence=entry.confidence,
            **_counts(entry.branch),
        )

    def _score(self, entry: Entry) -> tree.Value:
        result = entry.branch.result
        if self.scores_results and isinstance(result, tree.Literal):
            return result.value
        return entry.name


def _has_fixed_results(decision: tree.Decision) -> bool:
    if decision.strategy.adds and (decision.members or decision.limits or not decision.otherwise):
        return False
    results = [branch.result for _, branch in decision.branches()]
    return bool(results) and all(isinstance(result, tree.Literal) for result in results)


def _always_applies(decision: tree.Decision) -> bool:
    return any(not isinstance(branch, tree.Rule) for _, branch in decision.branches())


def _counts(branch: tree.Branch) -> dict[str, float]:
    covers, errors = branch.number("covers", 0), branch.number("errors", 0)
    counts = {"recordCount": covers} if branch.has("covers") else {}
    return counts | {"nbCorrect": covers - errors} if counts and branch.has("errors") else counts
