"""Runs the test cases of the DMN Technology Compatibility Kit on imported rules."""

from xml.etree import ElementTree

import pytest

_XSI = "{http://www.w3.org/2001/XMLSchema-instance}"


def value_of(element):
    if (items := element.find("{*}list")) is not None:
        return [value_of(item) for item in items]
    if components := element.findall("{*}component"):
        return {component.get("name"): value_of(component) for component in components}
    value = element.find("{*}value")
    if value is None or value.get(f"{_XSI}nil") == "true":
        return None
    kind = value.get(f"{_XSI}type", "").rpartition(":")[2]
    if kind in ("decimal", "double"):
        return float(value.text)
    return value.text == "true" if kind == "boolean" else value.text or ""


def by_path(name, value):
    """A context gives an output for each entry, and a list of contexts a list for each."""
    if value and isinstance(value, list) and isinstance(value[0], dict):
        value = {key: [item[key] for item in value] for key in value[0]}
    if not isinstance(value, dict):
        return {name: value}
    return {
        p: v for key, entry in value.items() for p, v in by_path(f"{name}.{key}", entry).items()
    }


def output(rules, record, name):
    """Return the decision or the extra of this name."""
    for decision in rules._program.decisions.values():
        if name == decision.name:
            return rules.decide(record, name).value
        if name in decision.extra_names:
            return rules.decide(record, decision.name).extras.get(name)
    raise AssertionError(f"there is no output {name}")


def check_cases(rules, path):
    """Return the number of results that were compared."""
    compared = 0
    for case in ElementTree.parse(path).getroot().findall("{*}testCase"):
        record = {node.get("name"): value_of(node) for node in case.findall("{*}inputNode")}
        for node in case.findall("{*}resultNode"):
            expected = value_of(node.find("{*}expected"))
            for name, value in by_path(node.get("name"), expected).items():
                wanted = pytest.approx(value, abs=1e-8) if isinstance(value, float) else value
                assert output(rules, record, name) == wanted, (name, record)
                compared += 1
    return compared
