"""Converts a RuleSetModel's rules and selection criterion to a decision."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from ruleforge.engine.strategies import TOLERANCE
from ruleforge.errors import UsageError
from ruleforge.importers import to_ruleset, xml_document
from ruleforge.importers.conditions import all_of
from ruleforge.importers.pmml.fields import data_type, listed
from ruleforge.importers.pmml.predicates import condition
from ruleforge.importers.pmml.schema import Schema
from ruleforge.importers.to_ruleset import DEFAULT_TARGET, ImportedModel, Request
from ruleforge.importers.xml_document import Element
from ruleforge.language import tree
from ruleforge.language.spelling import UniqueNames, spell_name
from ruleforge.language.types import Type

# Weights that are closer than this might be taken for a tie.
_LEAST_GAP = 10 * TOLERANCE
_DIVIDED = "Each weight is the model's divided by the confidence, so their product is the model's."
_SORTED = "The rules are sorted by the model's weights, so the first that fires is the heaviest."
_SET_ASIDE = "The model votes by weight alone, so its confidences are the extra rule_confidence."


@dataclass(frozen=True)
class Weighted:
    element: Element
    # With every attribute but the weight.
    rule: tree.Rule
    weight: float


@dataclass(frozen=True)
class Arranged:
    strategy: str
    rules: list[tree.Rule]
    remark: str = ""


def arrange(method: Element, rules: list[Weighted]) -> Arranged:
    criterion = method.choice("criterion", "firstHit", "weightedMax", "weightedSum")
    if criterion == "firstHit":
        return Arranged("first", [weighted.rule for weighted in rules])
    weights = sorted({weighted.weight for weighted in rules})
    distinct = all(high - low > _LEAST_GAP for low, high in pairwise(weights))
    divided = [rule for weighted in rules if (rule := _divided(weighted))]
    if len(divided) == len(rules) and (distinct or criterion == "weightedSum"):
        remark = _DIVIDED if any(rule.confidence != 1 for rule in divided) else ""
        return Arranged("best" if criterion == "weightedMax" else "vote", divided, remark)
    if criterion == "weightedMax":
        heaviest = sorted(rules, key=lambda weighted: -weighted.weight)
        return Arranged("first", [weighted.rule for weighted in heaviest], _SORTED)
    return Arranged("vote", [_voting_rule(weighted) for weighted in rules], _SET_ASIDE)


def _divided(weighted: Weighted) -> tree.Rule | None:
    """Return the rule with weight = PMML's / confidence, or None if 6 digits cannot hold that."""
    rule = weighted.rule
    if weighted.weight < _LEAST_GAP or not rule.confidence:
        return None
    weight = float(f"{weighted.weight / rule.confidence:.6g}")
    exact = abs(weight * rule.confidence - weighted.weight) < TOLERANCE / 1e4
    written = to_ruleset.figures(weight=None if weight == 1 else weight)
    return replace(rule, attributes=written + rule.attributes) if exact else None


def _voting_rule(weighted: Weighted) -> tree.Rule:
    rule, weight = weighted.rule, weighted.weight
    if weight and weight < _LEAST_GAP:
        raise weighted.element.refusal(f"a weight of {weight:g} under weightedSum")
    # The language forbids a weight of 0, but a confidence of 0 gives the same score.
    score = to_ruleset.figures(weight=weight) if weight else to_ruleset.figures(confidence=0)
    counts = tuple(written for written in rule.attributes if written.name != "confidence")
    extra = tree.Extra("rule_confidence", tree.Literal(rule.confidence))
    return replace(rule, attributes=score + counts, extras=(extra,))


_NOT_MODELS = ("Header", "MiningBuildTask", "DataDictionary", "TransformationDictionary")
_RULES = ("SimpleRule", "CompoundRule")
_NOT_RULES = ("RuleSelectionMethod", "ScoreDistribution")
# The attributes by which a <Target> can rescale a result, each with its neutral value.
_RESCALING = {"rescaleFactor": 1, "rescaleConstant": 0, "min": None, "max": None}
_VALID = "The model gives no result for a record that is not valid, and neither do these rules."


def read(request: Request) -> ImportedModel:
    if request.levels:
        raise UsageError("levels are for the printouts of C5.0 and JRip; PMML lists its own")
    root = xml_document.parse(request.data, "PMML", "PMML", "Extension")
    model, *others = _models(root)
    schema, ruleset = Schema(root, model, request.target), model.one("RuleSet")
    named, kind, values = _target(model, schema, request.target)
    target = to_ruleset.check_target(request.target or named, [*schema.active, *schema.derived])
    names = UniqueNames(["otherwise"])
    parts = [child for child in ruleset.children if child.tag not in _NOT_RULES]
    weighted = [
        _rule(element, tests, kind, names.fresh(_name(element, number)))
        for number, (element, tests) in enumerate(_flatten(parts, schema), 1)
    ]
    if not (methods := ruleset.all("RuleSelectionMethod")):
        raise ruleset.error("<RuleSet> lacks a <RuleSelectionMethod>")
    arranged = arrange(methods[0], weighted)  # The first is the model's default.
    rules, default, remarks = arranged.rules, _default(ruleset, kind), [arranged.remark]
    if schema.checks:
        rules = _guarded_rules(schema.let("valid", all_of(schema.checks)), rules, default, names)
        default, remarks = None, [*remarks, _VALID]
    if model.attributes.get("functionName") != "regression":
        results = (branch.result for branch in (*rules, default) if branch)
        values += [result.value for result in results if isinstance(result, tree.Literal)]
    strategy = tree.Word(arranged.strategy)
    decision = tree.Decision(target, strategy, tuple(rules), default, to_ruleset.literals(values))
    warnings = [f"line {other.line}: <{other.tag}> was left out." for other in others]
    warnings += _computed_outputs(model)
    definitions: list[tree.Let | tree.Decision] = [*schema.lets, decision]
    return ImportedModel(
        "a PMML RuleSetModel", len(weighted), schema.inputs(), definitions, warnings, remarks
    )


def _models(root: Element) -> list[Element]:
    """Return the models, starting with the one to import: the first scorable RuleSetModel."""
    version = root.attributes.get("version", "4")
    if version.partition(".")[0] not in ("3", "4"):
        raise root.refusal(f"PMML of version {version}")
    models = [child for child in root.children if child.tag not in _NOT_MODELS]
    if not models:
        raise root.error("the document holds no model")
    models.sort(key=lambda model: (model.tag != "RuleSetModel", not _is_scorable(model)))
    if models[0].tag != "RuleSetModel":
        raise models[0].error(f"only a <RuleSetModel> can be imported, not a <{models[0].tag}>")
    if not _is_scorable(models[0]):
        raise models[0].refusal('a model with isScorable="false"')
    return models


def _is_scorable(model: Element) -> bool:
    return model.attributes.get("isScorable") not in ("false", "0")


def _target(
    model: Element, schema: Schema, asked: str | None
) -> tuple[str, Type, list[tree.Value]]:
    """Return the target's name, type and listed values."""
    regression = model.choice("functionName", "classification", "regression") == "regression"
    for target in (t for targets in model.all("Targets") for t in targets.all("Target")):
        changes = [
            name for name, plain in _RESCALING.items() if target.number(name) not in (None, plain)
        ]
        changes += ["castInteger"] * ("castInteger" in target.attributes)
        changes += ["defaultValue" for v in target.children if "defaultValue" in v.attributes]
        if changes:
            raise target.refusal(f"a <Target> with {changes[0]}")
    if not schema.targets:
        return schema.names.fresh(DEFAULT_TARGET), Type.NUMBER if regression else Type.TEXT, []
    first, *others = [t for t in schema.targets if t.get("name") == asked] or schema.targets
    if others:
        raise others[0].error("the model has several targets; say which it scores with --target")
    data = schema.described(first)
    kind = data_type(data)
    return data.get("name"), kind, [] if regression else listed(data, "valid", kind)


def _flatten(
    elements: list[Element], schema: Schema, shared: tuple[tree.Expr, ...] = ()
) -> Iterator[tuple[Element, tree.Expr]]:
    """Yield each SimpleRule with its condition, joined with those of enclosing CompoundRules."""
    for element in elements:
        if element.tag not in _RULES:
            raise element.error(f"expected a rule, but found <{element.tag}>")
        parts = [child for child in element.children if child.tag != "ScoreDistribution"]
        if not parts or (element.tag == "SimpleRule" and len(parts) > 1):
            raise element.error(f"<{element.tag}> needs one predicate")
        tests = (*shared, condition(parts[0], schema))
        if element.tag == "SimpleRule":
            yield element, all_of(tests)
        else:
            yield from _flatten(parts[1:], schema, tests)


def _name(element: Element, number: int) -> str:
    name = element.attributes.get("id", "").replace(".", "_")
    return name or f"r{number}"


def _rule(element: Element, tests: tree.Expr, kind: Type, name: str) -> Weighted:
    covers, correct = element.number("recordCount"), element.number("nbCorrect")
    errors = None if covers is None or correct is None else round(covers - correct, 9)
    if min(covers or 0, errors or 0) < 0:
        raise element.error("recordCount must be 0 or more, and at least nbCorrect")
    result, confidence = (element.read(element.get("score"), kind), _share(element, "confidence"))
    rule = to_ruleset.rule(name, tests, result, confidence=confidence, covers=covers, errors=errors)
    weight = element.number("weight")
    return Weighted(element, rule, 1.0 if weight is None else weight)


def _default(ruleset: Element, kind: Type) -> tree.Branch | None:
    if (score := ruleset.value("defaultScore", kind)) is None:
        return None
    return to_ruleset.otherwise(score, confidence=_share(ruleset, "defaultConfidence"))


def _guarded_rules(
    valid: tree.Name, rules: list[tree.Rule], default: tree.Branch | None, names: UniqueNames
) -> list[tree.Rule]:
    """Return the rules guarded by `valid`. The default becomes a guarded rule of low priority."""
    guarded = [replace(rule, condition=all_of([valid, rule.condition])) for rule in rules]
    if default is None:
        return guarded
    name, last = names.fresh("default"), to_ruleset.figures(priority=-1) + default.attributes
    return [*guarded, tree.Rule(name, default.result, condition=valid, attributes=last)]


def _share(element: Element, attribute: str) -> float | None:
    share = element.number(attribute)
    if share is not None and not 0 <= share <= 1:
        raise element.error(f"{attribute} must be from 0 to 1, not {share:g}")
    return share


def _computed_outputs(model: Element) -> list[str]:
    return [
        f"line {field.line}: the computed output {spell_name(field.get('name'))} was left out."
        for output in model.all("Output")
        for field in output.all("OutputField")
        if field.attributes.get("feature") in ("transformedValue", "decision")
    ]
