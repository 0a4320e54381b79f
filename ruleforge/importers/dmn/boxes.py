"""DMN's boxed expressions: literal FEEL, tables, contexts, invocations, lists and the like."""

import re
from collections.abc import Sequence
from functools import partial

from ruleforge.importers.decision_table import name_of
from ruleforge.importers.dmn import functions, logic, tables
from ruleforge.importers.dmn.draft import Draft
from ruleforge.importers.dmn.elements import (
    ItemDefinitions,
    attribute,
    child,
    descendants,
    description,
    listed_values,
    text_of,
    within,
)
from ruleforge.importers.dmn.feel import Translator
from ruleforge.importers.dmn.syntax import (
    Names,
    Node,
    Refusal,
    parse_expression,
    parse_tests,
    unsupported,
)
from ruleforge.importers.dmn.values import (
    Affix,
    Context,
    Function,
    Scope,
    Shape,
    Term,
    Value,
    constant,
    is_null,
    leaves,
    list_of,
    literal,
    term,
)
from ruleforge.importers.to_ruleset import figures
from ruleforge.importers.xml_document import Element
from ruleforge.language import tree
from ruleforge.language.numbers import parse_finite
from ruleforge.language.spelling import UniqueNames, counted, short_name, shorten, spell_name
from ruleforge.language.types import Type

BOXES: tuple[str, ...] = (
    "literalExpression",
    "decisionTable",
    "context",
    "invocation",
    "list",
    "relation",
)
BOXES += ("functionDefinition", "conditional", "filter", "for", "some", "every")
_POLICIES = ("UNIQUE", "FIRST", "PRIORITY", "ANY", *tables.LISTING)
_NAMED = ("variable", "formalParameter", "itemComponent", "output", "column", "decision")
# These mean the same in JUEL, Groovy and JavaScript, which Camunda 7 allows.
_PLAIN = re.compile(r'[A-Za-z_][\w.]*|-?[\d.]+|"[^"\\$]*"|', re.ASCII)


class Boxes:
    def __init__(self, root: Element, draft: Draft) -> None:
        self.draft, self.types, self.feel = draft, ItemDefinitions(root), Translator(draft)
        self._language = attribute(root, "expressionLanguage")
        self._is_exported = attribute(root, "exporter") == "ruleforge"
        named = [
            e for e in descendants(root) if e.tag in _NAMED or e.tag.endswith("KnowledgeModel")
        ]
        variables = [attribute(e, "iteratorVariable") for e in descendants(root)]
        self._names = Names([*functions.NAMES, *variables, *(attribute(e, "name") for e in named)])

    def _text(self, element: Element) -> str:
        language, text = (
            attribute(element, "expressionLanguage") or self._language,
            text_of(element),
        )
        if language and "feel" not in language.lower():
            is_test = element.tag == "inputEntry" and text not in ("", "-")
            if is_test or not (_PLAIN.fullmatch(text) or text == "-"):
                raise unsupported(f"an expression in {shorten(language)}")
        return text

    def node(self, element: Element | None) -> Node:
        """Return a box as parsed FEEL. What FEEL has no syntax for is a `box` node."""
        if element is None:
            return Node("literal")
        match element.tag:
            case "invocation":
                callee = text_of(child(element, "literalExpression"))
                bindings = element.all("binding")
                keys = tuple(binding.one("parameter").get("name") for binding in bindings)
                given = (self._lazy(child(binding, *BOXES)) for binding in bindings)
                return Node("call", keys, (Node("name", callee.strip('"')), *given))
            case "conditional":
                return Node("if", None, self._parts(element, "if", "then", "else"))
            case "filter":
                inner = child(element.one("match"), *BOXES)
                return Node("filter", None, (*self._parts(element, "in"), self.node(inner)))
            case "for" | "some" | "every":
                body = "return" if element.tag == "for" else "satisfies"
                parts = self._parts(element, "in", body)
                return Node(element.tag, element.get("iteratorVariable"), parts)
            case "list":
                return Node("list", None, tuple(map(self._lazy, _boxes(element))))
            case "decisionTable" | "context" | "relation" | "functionDefinition":
                return Node("box", partial(self._compound, element))
        text = self._text(element)
        return parse_expression(text, self._names) if text else Node("literal")

    def _lazy(self, element: Element | None) -> Node:
        return Node("box", partial(self.value, element))

    def _parts(self, element: Element, *tags: str) -> tuple[Node, ...]:
        return tuple(self._lazy(child(element.one(tag), *BOXES)) for tag in tags)

    def value(self, element: Element | None, scope: Scope) -> Value:
        if element is None:
            return literal(None)
        with within(element):
            return self.feel.value(self.node(element), scope)

    def _compound(self, element: Element, scope: Scope) -> Value:
        if element.tag == "decisionTable":
            return tables.as_expression(self.table(element, scope, may_name=False))
        if element.tag == "functionDefinition":
            names = parameters_of(element)
            return Function(
                names,
                lambda given: self.value(
                    body_of(element), scope.plus(dict(zip(names, given, strict=True)))
                ),
            )
        if element.tag == "relation":
            columns = [column.get("name") for column in element.all("column")]
            rows = [[self.value(box, scope) for box in _boxes(row)] for row in element.all("row")]
            if any(len(row) != len(columns) for row in rows):
                raise Refusal("a row of the relation does not have a cell for each column")
            return list_of([Context(dict(zip(columns, row, strict=True))) for row in rows])
        entries: dict[str, Value] = {}
        for entry in element.all("contextEntry"):
            name = attribute(child(entry, "variable"), "name")
            with within(entry, name and f"entry {short_name(name)}"):
                entries[name] = self.value(child(entry, *BOXES), scope.plus(entries))
        return entries.get("") or Context(entries, is_null=tree.Literal(False))

    def table(self, element: Element, scope: Scope, may_name: bool) -> tables.Table:
        """Return a table with its cells translated. It `may_name` a computed input with a let."""
        policy = element.choice("hitPolicy", *_POLICIES, default="UNIQUE")
        inputs, outputs = element.all("input"), element.all("output")
        if policy == "COLLECT" and attribute(element, "aggregation"):
            policy = element.choice("aggregation", "SUM", "COUNT", "MIN", "MAX")
            if len(outputs) > 1:
                raise unsupported(f"{policy} of several outputs")
        paths = [(output.get("name"),) for output in outputs] if outputs[1:] else [()]
        if not outputs or len(set(paths)) < len(paths):
            raise Refusal("a table needs an output, and each output a name of its own")
        subjects = [self._subject(column, scope, may_name) for column in inputs]
        aliases = [attribute(column, "inputVariable") or "cellInput" for column in inputs]
        scopes = [scope.plus({"?": s, a: s}) for s, a in zip(subjects, aliases, strict=True)]
        names, rules = UniqueNames(), []
        for number, row in enumerate(element.all("rule"), 1):
            cells, results = row.all("inputEntry"), row.all("outputEntry")
            with within(row, f"rule {number}"):
                if (len(cells), len(results)) != (len(inputs), len(outputs)):
                    wanted = (
                        f"{counted(len(inputs), 'input')} and {counted(len(outputs), 'output')}"
                    )
                    raise Refusal(f"its cells do not fit the table's {wanted}")
                tests = [self._cell(*pair) for pair in zip(cells, scopes, strict=True)]
                name, comment = _caption(row)
                found = self._results(paths, results, scope)
                name = names.fresh(name or f"r{number}")
                rules.append(tables.Rule(tests, found, name, comment, _figures(row)))
        defaults = self._results(paths, [child(o, "defaultOutputEntry") for o in outputs], scope)
        nothing = [tree.Missing(), *[tree.ListExpr(())] * (policy in tables.LISTING)]
        has_default = any(result.expr not in nothing for result in defaults.values())
        default = tables.Rule((), defaults) if has_default else None
        is_unstated = all(map(is_null, defaults.values())) and not self._is_exported
        if policy in (*tables.LISTING, "COUNT") and is_unstated:
            nothing_found = "0" if policy == "COUNT" else "an empty list"
            self.draft.remark(
                f"Where no rule matches, {policy} gives {nothing_found}. Some engines give null."
            )
        shapes = tables.output_shapes([*rules, *filter(None, [default])], paths)
        for path, output in zip(paths, outputs, strict=True):
            if path in shapes and shapes[path].kind is None:
                self.expect(shapes[path], output)
        if policy in ("SUM", "MIN", "MAX", "COUNT"):
            self._check_aggregate(policy, rules, shapes)
        if policy in ("PRIORITY", "OUTPUT ORDER"):
            orders = {path: self.values(o) for path, o in zip(paths, outputs, strict=True)}
            rules.sort(key=lambda rule: [_rank(rule.result(p), o) for p, o in orders.items() if o])
        for output in outputs if policy in ("PRIORITY", "OUTPUT ORDER") else ():
            if text_of(child(output, "outputValues")) and not self.values(output):
                raise unsupported(f"{policy} by output values that are not literals")
        tested = [(s.text if isinstance(s, Affix) else s).expr for s in subjects]
        return tables.Table(policy, tested, rules, default, shapes)

    def values(self, output: Element) -> tuple[tree.Value, ...]:
        """Return the values that an output lists, or else those of its type."""
        listed = text_of(child(output, "outputValues")) or attribute(output, "rulesValues")
        return listed_values(listed) or self.types.of(output).values

    def expect(self, shape: Shape, element: Element | None) -> None:
        """Give an open shape the element's type. Camunda's `date` may have a time as well."""
        declared = self.types.of(element)
        if shape.kind is None and declared.kind is Type.DATE:
            shape.root.usual = Type.DATE
        elif shape.kind is None and not declared.fault:
            shape.unify(declared)

    def _check_aggregate(
        self, policy: str, rules: Sequence[tables.Rule], shapes: dict[tables.Path, Shape]
    ) -> None:
        if () not in shapes:
            raise unsupported(f"{policy} of contexts")
        results = [rule.result(()) for rule in rules]
        if policy != "COUNT":
            Shape(Type.NUMBER).unify(shapes[()])
        elif len(set(map(constant, results)) - {None}) < len(results):
            self.draft.warn(
                "COUNT counts the matching rules. Drools counts their distinct outputs."
            )

    def _subject(self, column: Element, scope: Scope, may_name: bool) -> Term | Affix:
        expression, label = column.one("inputExpression"), attribute(column, "label")
        with within(expression, f"input {short_name(label or text_of(expression))}"):
            if isinstance(value := self.value(expression, scope), Affix):
                return value
            subject = term(value)
        shape, values = subject.shape, listed_values(text_of(child(column, "inputValues")))
        if isinstance(subject.expr, tree.Name):
            is_new = name_of(label) not in name_of(subject.expr.name.rpartition(".")[2])
            if shape.kind is None and is_new and not shape.comment:
                shape.comment = label
        self.expect(shape, expression)
        if values and isinstance(values[0], str) and shape.kind is Type.TEXT:
            shape.values = shape.values or values
        is_computed = may_name and constant(subject) is None
        is_named = is_computed and name_of(label) and label != text_of(expression)
        return self.draft.let(label, subject) if is_named else subject

    def _cell(self, cell: Element, scope: Scope) -> tree.Expr:
        with within(cell):
            if (test := parse_tests(self._text(cell), self._names)) is None:
                return tree.Literal(True)
            subject = scope.names["?"]
            is_bare = test.kind == "tests" and not test.mentions("?")
            if (
                constant(subject) is True
                and is_bare
                and [p.kind for p in test.parts] != ["literal"]
            ):
                conditions = [self.feel.value(part, scope) for part in test.parts]
                return logic.disjunction(conditions).holds
            return term(self.feel.bounded(self.feel.passes(subject, test, scope))).holds

    def _results(
        self, paths: Sequence[tables.Path], cells: Sequence[Element | None], scope: Scope
    ) -> dict[tables.Path, Term]:
        # Some modellers fill an empty output with a dash.
        values = (self.value(None if text_of(cell) == "-" else cell, scope) for cell in cells)
        pairs = zip(paths, map(leaves, values), strict=True)
        return {(*head, *path): leaf for head, found in pairs for path, leaf in found.items()}


def _boxes(element: Element) -> list[Element]:
    return [each for each in element.children if each.tag in BOXES]


def parameters_of(function: Element) -> list[str]:
    return [parameter.get("name") for parameter in function.all("formalParameter")]


def body_of(function: Element) -> Element:
    if (kind := attribute(function, "kind")).upper() not in ("", "FEEL", "F"):
        raise unsupported(f"a function in {shorten(kind)}")
    if (body := child(function, *BOXES)) is None:
        raise Refusal("the function has no body")
    return body


def _rank(result: Term, order: Sequence[tree.Value]) -> int:
    if is_null(result):
        return len(order)
    if constant(result) not in order:
        raise unsupported("ranking an output that is computed, or is not among its output values,")
    return order.index(constant(result))


def _figures(rule: Element) -> tuple[tree.Attribute, ...]:
    """Return the attributes that `export` noted on a rule."""
    noted = {
        key: attribute(rule, f"rules{key.title()}") for key in ("confidence", "covers", "errors")
    }
    return figures(**{key: parse_finite(text) for key, text in noted.items()})


def _caption(rule: Element) -> tuple[str, str]:
    """Return a rule's name and comment. A short label or annotation gives the name."""
    label = attribute(rule, "label")
    notes = [description(rule), *map(text_of, rule.all("annotationEntry"))]
    notes = [note for note in notes if note != "// Your annotations here"]  # Drools fills that in.
    texts = list(dict.fromkeys(text for text in (label, *notes) if re.search(r"\w", text)))
    if attribute(rule, "rulesName") or (label.isidentifier() and spell_name(label) == label):
        return attribute(rule, "rulesName") or label, "\n".join(t for t in texts if t != label)
    # A name would lose what signs say, as in `age < 18`.
    is_name = texts and re.fullmatch(r"[\w ,'-]+\.?", texts[0]) and name_of(texts[0])
    return (name_of(texts[0]), "\n".join(texts[1:])) if is_name else ("", "\n".join(texts))
