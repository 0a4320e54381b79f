"""Writes the model: its types, its input data, and a decision for each let and decision.

Attributes in our own namespace keep what DMN cannot say, for `import` to read. Engines ignore them.
"""

import re
from collections.abc import Mapping
from itertools import count
from pathlib import PurePath
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ruleforge.errors import ExportError
from ruleforge.exporters.decision_table import Row, to_table
from ruleforge.exporters.dmn import feel
from ruleforge.exporters.dmn.diagram import diagram, requirement_id
from ruleforge.exporters.dmn.lowering import lower
from ruleforge.exporters.dmn.names import Entry, Namespace, nested
from ruleforge.exporters.registry import Request
from ruleforge.language import tree
from ruleforge.language.program import Program
from ruleforge.language.spelling import UniqueNames, spell_name, visible
from ruleforge.language.types import ListType, RecordType, Type, ValueType, field_path, innermost

# Version 1.3 is the latest that both Camunda and Drools read.
_NAMESPACES = {
    "xmlns": "https://www.omg.org/spec/DMN/20191111/MODEL/",
    "xmlns:dmndi": "https://www.omg.org/spec/DMN/20191111/DMNDI/",
    "xmlns:dc": "http://www.omg.org/spec/DMN/20180521/DC/",
    "xmlns:di": "http://www.omg.org/spec/DMN/20180521/DI/",
    "xmlns:ruleforge": "urn:ruleforge",
}
_TYPES = {Type.NUMBER: "number", Type.TEXT: "string", Type.BOOL: "boolean", Type.DATE: "date"}
_TYPES |= {Type.TIMESTAMP: "date and time", Type.TIME: "time"}
_POLICIES = {"first": "FIRST", "unique": "UNIQUE", "any": "ANY"}
_FIGURES = ("confidence", "covers", "errors")
_NOT_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write(request: Request) -> str:
    try:
        root = _Document(request.rules._program, request.targets).root
    except RecursionError:
        raise ExportError(
            "DMN cannot express so deep an expression; name a part with `let`"
        ) from None
    indent(root)
    text = tostring(root, encoding="unicode")
    if found := _NOT_XML.search(text):
        raise ExportError(f"DMN cannot express a name with the character {visible(found[0])}")
    # A modeller drops the comment on saving, so that `-o` does not replace what was edited there.
    origin = "<!-- This model was written by `ruleforge export`. -->"
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{origin}\n{text}\n'


def _with_text(parent: Element, tag: str, text: str, **attributes: str) -> None:
    SubElement(SubElement(parent, tag, attributes), "text").text = text


def _note(element: Element, **notes: str) -> None:
    element.attrib |= {f"ruleforge:rules{key.title()}": v for key, v in notes.items() if v}


def _comments(program: Program) -> dict[tuple[str, ...], str]:
    """Return the comments directly above each definition and rule, and at the end of its line."""
    text, above, after = program.source.text, dict[int, list[str]](), {}
    for comment in program.file.comments:
        words = visible(comment.text.removeprefix("#").strip())
        if comment.trailing:
            after[len(text[: comment.span.start].rstrip())] = words
        elif gap := re.compile(r"\r?\n[ \t]*").match(text, comment.span.end):
            above[gap.end()] = [*above.get(comment.span.start, ()), words]
    nodes: dict[tuple[str, ...], tree.Node] = {(n.name,): n for n in program.file.definitions()}
    for name, decision in program.decisions.items():
        nodes |= {(name, tree.full_name(group, b)): b for group, b in decision.branches()}
    return {
        key: "\n".join([*above.get(node.span.start, ()), after.get(node.span.end, "")]).strip()
        for key, node in nodes.items()
    }


class _Document:
    def __init__(self, original: Program, targets: tuple[str, ...]) -> None:
        lowered = lower(original, targets)
        self.program, steps, self.wholes = lowered.program, lowered.steps, lowered.wholes
        self.comments, self.decisions = _comments(original), original.decisions
        self.numbers, self.ids, self.type_names = count(1), UniqueNames(["diagram"]), UniqueNames()
        self.item_definitions: list[Element] = []
        self.list_types: dict[ValueType, str] = {}
        # By name: how FEEL reads it, and the id of the element that gives it.
        self.owners: dict[str, str] = {}
        self.requirements: dict[str, list[str]] = {}
        is_whole = len(targets) == len(original.decisions)
        declared = [d for d in original.definitions.values() if isinstance(d, tree.Input)]
        inputs = declared if is_whole else original.inputs(targets)
        entries, self.paths, self.names = nested(inputs, [step.name for step in steps], True)
        variables: dict[str, str] = {}

        def variable(name: str) -> str:
            return variables.get(name) or variables.setdefault(name, self.names.fresh(name))

        self.writer = feel.Writer(self.program, self.paths, variable)
        data = [self.input_data(name, entry) for name, entry in entries.items()]
        keys = {element.get("name"): element.get("id", "") for element in data}
        self.owners = {node.name: keys[self.paths[node.name].split(".")[0]] for node in inputs}
        self.input_ids = set(keys.values())
        decisions = [self.decision(step) for step in steps]
        name = visible(PurePath(original.source.name).stem.strip("<>")) or "rules"
        self.root = Element("definitions", _NAMESPACES, id=self.new_id("definitions"), name=name)
        self.root.attrib |= {
            "namespace": f"urn:ruleforge:{self.new_id(name)}",
            "exporter": "ruleforge",
        }
        self.root.extend([*self.item_definitions, *data, *decisions, diagram(self.requirements)])

    def new_id(self, name: str) -> str:
        """Camunda reads a decision by its id, so that is its name where XML allows."""
        is_legal = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII)
        return self.ids.fresh(name if is_legal else "_" + re.sub(r"\W", "_", name, flags=re.ASCII))

    def part_id(self) -> str:
        return f"part-{next(self.numbers)}"

    def describe(self, element: Element, *key: str) -> Element:
        if comment := self.comments.get(key):
            SubElement(element, "description").text = comment
        return element

    def item_definition(self, name: str) -> Element:
        made = Element("itemDefinition", id=self.part_id(), name=self.type_names.fresh(f"t_{name}"))
        self.item_definitions.append(made)
        return made

    def type_ref(self, kind: ValueType) -> str:
        if not isinstance(kind, ListType):
            return "Any" if isinstance(kind, RecordType) else _TYPES[kind]
        if kind not in self.list_types:
            inner = self.type_ref(kind.item)
            item = self.item_definition(f"{inner.removeprefix('t_').replace(' ', '_')}_list")
            item.set("isCollection", "true")
            SubElement(item, "typeRef").text = inner
            self.list_types[kind] = item.get("name", "")
        return self.list_types[kind]

    def input_data(self, name: str, entry: Entry) -> Element:
        element = self.describe(Element("inputData", id=self.new_id(name), name=name), entry.name)
        self.annotate(element, name, entry, "")
        node, kind = entry.declared, self.program.types.get(entry.name)
        if node and isinstance(kind, Type) and not node.has("closed"):
            reference = "Any" if node.name in self.program.untyped else _TYPES[kind]
        else:
            reference = (item := self.item_definition(name.replace(" ", "_"))).get("name", "")
            self.define(item, entry, "")
        SubElement(element, "variable", id=self.part_id(), name=name, typeRef=reference)
        self.requirements[element.get("id", "")] = []
        return element

    def annotate(self, element: Element, name: str, entry: Entry, within: str) -> None:
        _note(element, name=entry.name * (entry.name != name))
        if node := entry.declared:
            path = field_path(within, node.name) if within else node.name
            marks = self.program.missing_marks.get(path, ())
            _note(element, marks=", ".join(map(feel.spell, marks)))
            _note(element, kind="required" * node.has("required"))
            _note(element, values=", ".join(feel.spell(literal.value) for literal in node.values))

    def define(self, item: Element, entry: Entry, within: str) -> None:
        """Fill in the type of an entry. `within` is the path of the list that it is a field of."""
        entries: Mapping[str, Entry] = entry.entries
        if node := entry.declared:
            within = field_path(within, node.name) if within else node.name
            kind = self.program.types[within]
            while isinstance(kind, ListType):
                item.set("isCollection", "true")
                if isinstance(kind := kind.item, ListType):
                    outer, item = item, self.item_definition("items")
                    SubElement(outer, "typeRef").text = item.get("name")
            if isinstance(scalar := innermost(kind), Type):
                SubElement(item, "typeRef").text = _TYPES[scalar]
                if node.has("closed") and within not in self.program.missing_marks:
                    _with_text(
                        item, "allowedValues", ", ".join(feel.spell(v.value) for v in node.values)
                    )
                return
            entries, paths, _ = nested(node.fields)
            self.paths |= {field_path(within, field): path for field, path in paths.items()}
        for name, inner in entries.items():
            component = SubElement(item, "itemComponent", id=self.part_id(), name=name)
            self.describe(component, inner.declared.name if inner.declared and not within else "")
            self.annotate(component, name, inner, within)
            self.define(component, inner, within)

    def decision(self, step: tree.Let | tree.Decision) -> Element:
        name = self.names[step.name]
        key = self.owners[step.name] = self.new_id(name)
        element = self.describe(Element("decision", id=key, name=name), step.name)
        _note(element, name=step.name * (step.name != name), of=self.wholes.get(step.name, ""))
        kind, self.paths[step.name] = self.program.types[step.name], name
        variable = SubElement(element, "variable", id=self.part_id(), name=name)
        variable.set("typeRef", self.type_ref(kind))
        read = (use.name for expr in tree.expressions_of(step) for use in tree.names_in(expr))
        self.requirements[key] = list(dict.fromkeys(self.owners[other] for other in read))
        for other in self.requirements[key]:
            link = SubElement(element, "informationRequirement", id=requirement_id(key, other))
            tag = "requiredInput" if other in self.input_ids else "requiredDecision"
            SubElement(link, tag, href=f"#{other}")
        if isinstance(step, tree.Let):
            _note(element, kind="required" if step.has("required") else "let")
        if isinstance(step, tree.Let) or step.formula:
            text = self.writer.value(next(iter(tree.expressions_of(step)))).text
            _with_text(element, "literalExpression", text, id=self.part_id())
        else:
            self.table(SubElement(element, "decisionTable", id=self.part_id()), step, variable)
        return element

    def table(self, element: Element, decision: tree.Decision, variable: Element) -> None:
        by, default = decision.strategy.name, decision.otherwise
        element.set("hitPolicy", _POLICIES.get(by, "COLLECT"))
        if decision.strategy.needs_numbers:
            element.set("aggregation", by.upper())
        table = to_table(decision, feel.fits_cell)
        rows = [row for row in table.rows if by == "first" or row.branch is not default]
        columns = [(self.writer.value(c).text, self.program.type_of(c)) for c in table.columns]
        has_rest = any(row.rest for row in rows) or not columns
        for text, kind in columns + [("true", Type.BOOL)] * has_rest:
            label = "Other conditions" if text == "true" else text
            column = SubElement(element, "input", id=self.part_id(), label=label)
            _with_text(
                column, "inputExpression", text, id=self.part_id(), typeRef=self.type_ref(kind)
            )
        outputs, defaults = (
            self.outputs(element, decision, variable),
            self.results(decision, default),
        )
        if decision.strategy.collects and len(outputs) == 1:
            defaults = ["[]"]  # By the standard, a table in which no rule matches is null.
        if by != "first" and set(defaults) != {"null"}:
            for output, text in zip(outputs, defaults, strict=True):
                _with_text(output, "defaultOutputEntry", text, id=self.part_id())
        for row in rows:
            name = row.branch.name.replace(".", "_")
            rule = SubElement(element, "rule", id=self.part_id(), label=name)
            self.describe(rule, self.wholes.get(decision.name, decision.name), row.branch.name)
            for figure in row.branch.attributes:
                if figure.name in _FIGURES and isinstance(figure.value, float):
                    _note(rule, **{figure.name: feel.spell(figure.value)})
            _note(rule, name=name * (spell_name(name) != name))
            cells = [feel.cell(row.cells.get(column, ())) for column in table.columns]
            for text in cells + [self.rest(row)] * has_rest:
                _with_text(rule, "inputEntry", text, id=self.part_id())
            for text in self.results(decision, row.branch):
                _with_text(rule, "outputEntry", text, id=self.part_id())

    def rest(self, row: Row) -> str:
        """Return the conditions that fit no column, as a test of `true`."""
        if not row.rest:
            return "-"
        text = self.writer.holds(tree.And(row.rest)).text
        return f"({text})" if text.startswith("not(") else text  # Else it would negate a test.

    def results(self, decision: tree.Decision, branch: tree.Branch | None) -> list[str]:
        extras = {extra.name: extra.expr for extra in branch.extras} if branch else {}
        results = [branch and branch.result, *map(extras.get, decision.extra_names)]
        return [self.writer.value(result or tree.Missing()).text for result in results]

    def outputs(self, table: Element, decision: tree.Decision, variable: Element) -> list[Element]:
        """Add the table's outputs. With several, the decision's value is a context of them."""
        name, kind = variable.get("name", ""), self.program.types[decision.name]
        kind = kind.item if decision.strategy.collects and isinstance(kind, ListType) else kind
        if not decision.extra_names:
            outputs = [SubElement(table, "output", id=self.part_id())]
        else:
            names, item = (
                Namespace(decision.extra_names),
                self.item_definition(name.replace(" ", "_")),
            )
            item.set("isCollection", str(decision.strategy.collects).lower())
            variable.set("typeRef", item.get("name", ""))
            found = [(names.fresh(name), decision.name, decision.name, kind)]
            for extra in decision.extra_names:
                of = self.program.extra_types[decision.name, extra]
                found.append((names[extra], extra, f"{decision.name}.{extra}", of))
            outputs = []
            for column, own, read_as, of in found:
                component = SubElement(item, "itemComponent", id=self.part_id(), name=column)
                SubElement(component, "typeRef").text = reference = self.type_ref(of)
                outputs.append(
                    SubElement(table, "output", id=self.part_id(), name=column, typeRef=reference)
                )
                _note(outputs[-1], name=own)
                if read_as == decision.name or read_as not in self.owners:
                    path = f"{name}.{column}"
                    if decision.strategy.collects:
                        path = f"(if {path} != null then {path} else [])"
                    self.paths[read_as], self.owners[read_as] = path, self.owners[decision.name]
        original = self.decisions.get(decision.name)
        if original and original.values:
            _note(outputs[0], values=", ".join(feel.spell(v.value) for v in original.values))
        return outputs
