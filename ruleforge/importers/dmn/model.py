"""Turns a model's inputs, decisions and knowledge models into inputs, decisions and functions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from ruleforge.errors import DataError, UsageError
from ruleforge.importers import xml_document
from ruleforge.importers.dmn import tables
from ruleforge.importers.dmn.boxes import BOXES, Boxes, body_of, parameters_of
from ruleforge.importers.dmn.draft import Draft
from ruleforge.importers.dmn.elements import (
    PlacedRefusal,
    annotated,
    annotations,
    attribute,
    child,
    descendants,
    description,
    within,
)
from ruleforge.importers.dmn.feel import in_order
from ruleforge.importers.dmn.rejoining import rejoin
from ruleforge.importers.dmn.syntax import unsupported
from ruleforge.importers.dmn.values import (
    Context,
    Function,
    Scope,
    Shape,
    Term,
    Value,
    assembled,
    entries_of,
    identifier,
    leaves,
)
from ruleforge.importers.to_ruleset import ImportedModel, LineError, Request
from ruleforge.importers.xml_document import Element
from ruleforge.language import tree
from ruleforge.language.program import dependency_order
from ruleforge.language.spelling import UniqueNames, listing, short_name, shorten
from ruleforge.language.types import Type


def read(request: Request) -> ImportedModel:
    if request.target or request.levels or request.exact:
        raise UsageError(
            "a DMN model names its own decisions, and takes no target, levels or exact"
        )
    root = xml_document.parse(request.data, "DMN", "definitions", "extensionElements")
    try:
        draft = _Model(root, set()).translate()
        # An undeclared input shows only where it is read, so a definition may have taken its name.
        if draft.inputs.keys() & {node.name for node in draft.definitions}:
            draft = _Model(root, set(draft.inputs)).translate()
    except PlacedRefusal as refusal:
        places = ", ".join(refusal.places[:2] + refusal.places[2:][-3:])
        raise LineError(refusal.line, f"{places}: {refusal.message}".removeprefix(": ")) from None
    except RecursionError:
        raise DataError(f"{request.name} has expressions that are nested too deeply") from None
    name = attribute(root, "name")
    size = sum(element.tag == "rule" for element in descendants(root))
    return draft.model(f"the DMN model {shorten(name)}" if name else "DMN", size)


def _variable(element: Element) -> str:
    """Return the name by which FEEL reads an element."""
    return attribute(child(element, "variable"), "name") or element.get("name")


def _title(element: Element) -> str:
    """Return an element's name in rules. In a diagram, a name may be broken into lines."""
    return attribute(element, "rulesName") or " ".join(element.get("name").split())


def _key(element: Element) -> str:
    return attribute(element, "id") or element.get("name")


def _references(element: Element, tag: str) -> list[Element]:
    return [link for each in element.children for link in each.all(tag)]


class _Model:
    def __init__(self, root: Element, inputs: set[str]) -> None:
        self.root, self.inputs = root, inputs
        self.decisions = {_key(decision): decision for decision in root.all("decision")}
        # Camunda's input data is only drawn. Its inputs are whatever names the decisions read.
        declared = [data for data in root.all("inputData") if child(data, "variable")]
        self.is_open = not declared or "camunda" in " ".join(root.attributes.values()).lower()
        self.is_camunda_8 = attribute(root, "executionPlatform") == "Camunda Cloud"
        self.notes = annotations(root)
        self.titles = Counter(map(_title, self.decisions.values()))
        self.declared = {_variable(data): data for data in declared}
        self.draft = Draft({*inputs, *self.titles, *map(_title, declared)})
        self.boxes = Boxes(root, self.draft)
        self.models = {_variable(model): model for model in root.all("businessKnowledgeModel")}
        self.functions: dict[str, Value] = {
            name: Function(parameters_of(logic), partial(self._call, model, logic))
            for name, model in self.models.items()
            if (logic := child(model, "encapsulatedLogic"))
        }
        links = (link for each in root.children for link in _references(each, "requiredKnowledge"))
        self.callers = Counter(attribute(link, "href").rpartition("#")[2] for link in links)
        self.called: set[str] = set()
        self.calling: list[str] = []
        # By knowledge model and types of arguments: its function, type, and whether it may be null.
        self.results: dict[tuple[str, ...], tuple[str, Type, bool]] = {}

    def translate(self) -> Draft:
        if not self.decisions:
            raise self.root.error("this has no DMN decision")
        if len(self.decisions) < len(self.root.all("decision")):
            raise self.root.error("two decisions have the same id")
        for line in self._comment(self.root, "").splitlines():
            self.draft.remark(line)
        for name, data in self.declared.items():
            shape = annotated(self.boxes.types.of(child(data, "variable")), data)
            shape.comment = "\n".join([shape.comment, *self.notes.get(_key(data), ())]).strip()
            self.draft.inputs[shape.name or name] = shape
        required = {key: self._required(decision) for key, decision in self.decisions.items()}
        values: dict[str, Value] = {}
        for key in dependency_order(required, required, self._refuse_cycle):
            names = dict(self.functions)
            # Camunda 7 lets a decision read all that were evaluated for it.
            is_deep = self.is_open and not self.is_camunda_8
            for other in dependency_order(required, required[key]) if is_deep else required[key]:
                names |= self._bindings(self.decisions[other], values[other])
            decision = self.decisions[key]
            with within(decision, f"decision {short_name(decision.get('name'))}"):
                values[key] = self._decision(decision, Scope(names, self._input))
        for decision in self.decisions.values():
            if whole := attribute(decision, "rulesOf"):
                rejoin(self.draft, whole, _title(decision))
        if unused := [short_name(name) for name in self.models if name not in self.called]:
            self.draft.warn(f"No decision calls {listing(unused)}, so it is left out.")
        return self.draft

    def _comment(self, element: Element, key: str) -> str:
        return "\n".join([description(element), *self.notes.get(key, ())]).strip()

    def _bindings(self, decision: Element, value: Value) -> dict[str, Value]:
        """Return the names by which another decision reads this one.

        Camunda gives a table no variable. Version 8 reads it by id, and 7 by its outputs' names.
        """
        names = {_variable(decision): value}
        table = child(decision, "decisionTable")
        if table and not (child(decision, "variable") or self.is_camunda_8):
            first, *others = (attribute(output, "name") for output in table.all("output"))
            names |= value.entries if others and isinstance(value, Context) else {first: value}
        return {attribute(decision, "id"): value} | names if self.is_open else names

    def _required(self, decision: Element) -> tuple[str, ...]:
        keys = []
        for link in _references(decision, "requiredDecision"):
            namespace, _, key = link.get("href").rpartition("#")
            if key not in self.decisions or namespace not in (
                "",
                attribute(self.root, "namespace"),
            ):
                name, wanted = short_name(decision.get("name")), shorten(link.get("href"), 100)
                raise link.error(f"decision {name} requires {wanted}, which is not in this file")
            keys.append(key)
        return tuple(keys)

    def _refuse_cycle(self, keys: list[str]) -> None:
        names = listing([short_name(self.decisions[key].get("name")) for key in keys])
        raise self.decisions[keys[0]].error(f"the requirements of {names} form a cycle")

    def _input(self, name: str) -> Value | None:
        if data := self.declared.get(name):
            return self.draft.input(attribute(data, "rulesName") or name, Shape())
        if any(attribute(each, "name") == name for each in self.root.all("import")):
            raise unsupported(f"{short_name(name)}, which is another file,")
        return self.draft.input(name, Shape()) if self.is_open else None

    def _decision(self, decision: Element, scope: Scope) -> Value:
        name, comment = _title(decision), self._comment(decision, _key(decision))
        if not name or self.titles[name] > 1:  # Camunda needs only the id to be unique.
            name = self.draft.names.fresh(_key(decision))
        logic, variable = child(decision, *BOXES), child(decision, "variable")
        if logic is None:
            self.draft.warn(f"The decision {short_name(name)} has no logic, so it is an input.")
            return self.draft.input(name, annotated(self.boxes.types.of(variable), decision))
        if name in self.inputs:
            taken, name = short_name(name), self.draft.names.fresh(f"{name}_decision")
            self.draft.warn(f"{taken} is an input too, so the decision is {short_name(name)}.")
        if attribute(decision, "rulesKind") in ("let", "required"):
            return self._let(name, decision, self.boxes.value(logic, scope))
        declared = self.boxes.types.of(variable)
        value = self._define(name, logic, scope, comment, declared.values)
        if isinstance(value, Term):
            self.boxes.expect(value.shape, variable)
            # An engine would convert the one to the other, or give null.
            if isinstance(value.shape.kind, Type) and not self.is_open:
                declared.unify(value.shape)
        return value

    def _let(self, name: str, decision: Element, value: Value) -> Term:
        """Return a let that `export` wrote as a decision."""
        if not isinstance(value, Term):
            raise unsupported("a let that is not one value")
        flags = (tree.Attribute("required"),) * (attribute(decision, "rulesKind") == "required")
        self.draft.add(tree.Let(name, value.expr, attributes=flags), description(decision))
        return Term(tree.Name(name), value.shape, value.nullable and not flags)

    def _define(
        self, name: str, box: Element, scope: Scope, comment: str, values: Sequence[tree.Value] = ()
    ) -> Value:
        """Add a decision for the box, or one for each entry of its value, and return its value."""
        comment = "\n".join(filter(None, [comment, description(box)]))
        with within(box):
            if box.tag == "decisionTable":
                return self._table(name, box, scope, comment, values)
            if box.tag == "context":
                return self._context(name, box, scope, comment)
            node = self.boxes.node(box)
            callee = node.parts[0].value if node.kind == "call" else None
            if isinstance(callee, str) and callee in self.functions and self._is_own_table(callee):
                model = self.models[callee]
                logic = model.one("encapsulatedLogic")
                given = [self.boxes.feel.value(part, scope) for part in node.parts[1:]]
                given = in_order(parameters_of(logic), node.value, given)
                pairs = zip(parameters_of(logic), given, strict=True)
                inner = Scope(self.functions).plus({key: self._named(key, v) for key, v in pairs})
                self.called.add(callee)
                comment = "\n".join(filter(None, [comment, description(model)]))
                with within(model, f"knowledge model {short_name(callee)}"):
                    return self._define(name, body_of(logic), inner, comment, values)
            return self._formulas(name, self.boxes.feel.value(node, scope), comment)

    def _is_own_table(self, name: str) -> bool:
        """Whether a knowledge model is a table that reads better as its caller's rules."""
        table = child(self.models[name].one("encapsulatedLogic"), "decisionTable")
        is_shared = self.callers[_key(self.models[name])] > 1
        return table is not None and (not is_shared or len(table.all("output")) > 1)

    def _named(self, name: str, value: Value, comment: str = "") -> Value:
        return self.draft.let(name, value, comment) if isinstance(value, Term) else value

    def _formulas(self, name: str, value: Value, comment: str) -> Value:
        if isinstance(value, Function):
            raise unsupported("a decision whose value is a function")
        if isinstance(value, Term) and entries_of(value):  # Records of an input stay whole.
            value = self._named(f"{name} items", value)
        found = {}
        for path, leaf in leaves(value).items():
            full = ".".join((name, *path))
            self.draft.add(tree.formula(full, leaf.expr), comment)
            found[path], comment = Term(tree.Name(full), leaf.shape, leaf.nullable), ""
        if isinstance(value, Context):
            built = assembled(found)
            return replace(value, entries=built.entries) if isinstance(built, Context) else built
        return found.get((), value)

    def _context(self, name: str, box: Element, scope: Scope, comment: str) -> Value:
        entries: dict[str, Value] = {}
        has_result = any(not child(entry, "variable") for entry in box.all("contextEntry"))
        for entry in box.all("contextEntry"):
            key, inner = attribute(child(entry, "variable"), "name"), child(entry, *BOXES)
            known, note = scope.plus(entries), description(child(entry, "variable") or entry)
            with within(entry, key and f"entry {short_name(key)}"):
                if inner is None or inner.tag == "functionDefinition":
                    entries[key] = self.boxes.value(inner, known)
                elif not key:
                    return self._define(name, inner, known, comment)
                elif not has_result:
                    note, comment = "\n".join(filter(None, [comment, note])), ""
                    entries[key] = self._define(f"{name}.{key}", inner, known, note)
                elif inner.tag == "decisionTable":
                    own = self.draft.names.fresh(identifier(key, "table"))
                    entries[key] = self._define(own, inner, known, note)
                else:
                    entries[key] = self._named(key, self.boxes.value(inner, known), note)
        if has_result:
            return self._formulas(name, entries[""], comment)
        return Context(entries, is_null=tree.Literal(False))

    def _table(
        self, name: str, box: Element, scope: Scope, comment: str, values: Sequence[tree.Value]
    ) -> Value:
        table = self.boxes.table(box, scope, may_name=True)
        outputs = box.all("output")
        own: dict[tables.Path, str] = {
            (attribute(o, "name"),): attribute(o, "rulesName") for o in outputs
        }
        names = {path: own.get(path) or ".".join((name, *path)) for path in table.shapes}
        values = self.boxes.values(outputs[0]) or values
        return tables.as_decision(table, names, values, comment, self.draft)

    def _call(self, model: Element, logic: Element, arguments: Sequence[Value]) -> Value:
        """Return a call of a knowledge model. One that takes or gives a context is written out."""
        name, parameters = _variable(model), parameters_of(logic)
        if name in self.calling:
            raise unsupported(f"{short_name(name)}, which calls itself,")
        self.called.add(name)
        self.calling.append(name)
        try:
            with within(model, f"knowledge model {short_name(name)}"):
                if call := self._function(model, logic, arguments):
                    return call
                scope = Scope(self.functions).plus(dict(zip(parameters, arguments, strict=True)))
                return self.boxes.value(body_of(logic), scope)
        finally:
            self.calling.pop()

    def _function(self, model: Element, logic: Element, arguments: Sequence[Value]) -> Term | None:
        given = [argument for argument in arguments if isinstance(argument, Term)]
        if len(given) < len(arguments):
            return None
        arguments_of = tuple(argument.expr for argument in given)
        kinds = [kind for argument in given if isinstance(kind := argument.shape.kind, Type)]
        signature: tuple[str, ...] = (_key(model), *kinds) if len(kinds) == len(given) else ()
        if known := self.results.get(signature):
            return Term(tree.Call(arguments_of, known[0]), Shape(known[1]), known[2])
        unique = UniqueNames(["today", "now"])
        names = [unique.fresh(identifier(name, "value")) for name in parameters_of(logic)]
        inner: dict[str, Value] = {}
        for formal, name, argument in zip(logic.all("formalParameter"), names, given, strict=True):
            self.boxes.expect(argument.shape, formal)
            inner[formal.get("name")] = Term(tree.Name(name), argument.shape)
        body = self.boxes.value(body_of(logic), Scope(self.functions).plus(inner))
        if not isinstance(body, Term) or isinstance(body.shape.kind, dict):
            return None
        comment = f"{self._comment(model, _key(model))}\n{description(body_of(logic))}"
        function = self.draft.function(_variable(model), names, body.expr, comment)
        if signature and isinstance(body.shape.kind, Type):
            self.results[signature] = function, body.shape.kind, body.nullable
        return Term(tree.Call(arguments_of, function), body.shape, body.nullable)
