"""Builds small DMN models, in the standard's form and as Camunda's modeller saves them."""

from xml.sax.saxutils import escape, quoteattr

from ruleforge.importers import detect
from ruleforge.importers.to_ruleset import Request

VERSIONS = {
    "1.1": "http://www.omg.org/spec/DMN/20151101/dmn.xsd",
    "1.2": "http://www.omg.org/spec/DMN/20180521/MODEL/",
    "1.3": "https://www.omg.org/spec/DMN/20191111/MODEL/",
    "1.4": "https://www.omg.org/spec/DMN/20211108/MODEL/",
    "1.5": "https://www.omg.org/spec/DMN/20230324/MODEL/",
}
CAMUNDA = "http://camunda.org/schema/1.0/dmn"


def model(*parts, version="1.3", namespace="urn:test"):
    head = f'<definitions xmlns="{VERSIONS[version]}" name="test" namespace="{namespace}">'
    return "\n".join([head, *parts, "</definitions>"])


def imported(text):
    data = text if isinstance(text, bytes) else text.encode()
    return detect.convert(Request("test.dmn", data, None, {}, False), None).rules


def with_text(tag, text, attributes=""):
    return f"<{tag} {attributes}><text>{escape(text)}</text></{tag}>"


def data(name, kind):
    variable = f'<variable name="{name}" typeRef="{kind}"/>'
    return f'<inputData id="{name}" name="{name}">{variable}</inputData>'


def feel(text):
    return with_text("literalExpression", text)


def decision(name, logic, *required):
    link = '<informationRequirement><requiredDecision href="#{}"/></informationRequirement>'
    links = "".join(map(link.format, required))
    return f"<decision id={quoteattr(name)} name={quoteattr(name)}>{links}{logic}</decision>"


def knowledge(name, parameters, logic):
    formal = "".join(f'<formalParameter name="{each}"/>' for each in parameters)
    body = f"<encapsulatedLogic>{formal}{logic}</encapsulatedLogic>"
    return f'<businessKnowledgeModel id="{name}" name="{name}">{body}</businessKnowledgeModel>'


def output(name="", values="", default=""):
    listed = with_text("outputValues", values) if values else ""
    otherwise = with_text("defaultOutputEntry", default) if default else ""
    return f'<output name="{name}">{listed}{otherwise}</output>'


def table(policy, inputs, rows, outputs=None):
    """Each row is its cells, parted by `|`. An aggregator stands for COLLECT with it."""
    if policy in ("SUM", "COUNT", "MIN", "MAX"):
        policy = f'COLLECT" aggregation="{policy}'
    parts = [f"<input>{with_text('inputExpression', text)}</input>" for text in inputs]
    parts += outputs or [output()]
    for row in rows:
        cells = enumerate(cell.strip() for cell in row.split("|"))
        entries = (
            with_text("inputEntry" if n < len(inputs) else "outputEntry", c) for n, c in cells
        )
        parts.append(f"\n<rule>{''.join(entries)}</rule>")
    return f'<decisionTable hitPolicy="{policy}">{"".join(parts)}</decisionTable>'
