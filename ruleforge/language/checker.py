"""Turns source text into a Program, or reports every fault of name and type at once."""

from dataclasses import replace

from ruleforge.language import tree
from ruleforge.language.diagnostics import Findings, Hint, RulesError, Source
from ruleforge.language.examples import check_test
from ruleforge.language.functions import Expander
from ruleforge.language.gc_pause import collector_paused
from ruleforge.language.growth import item_limit
from ruleforge.language.includes import Includer
from ruleforge.language.inferred_inputs import declaration, untyped_inputs
from ruleforge.language.nulls import without_null_tests
from ruleforge.language.parser import parse
from ruleforge.language.program import Definition, Program, dependency_order
from ruleforge.language.spelling import listing, short_name, shorten, spell_name, spell_value
from ruleforge.language.type_checker import TypeChecker
from ruleforge.language.type_hints import field_hint, quotes_hint
from ruleforge.language.types import Type, field_path, type_of
from ruleforge.language.unification import TypeVariable, unify
from ruleforge.language.validation import check_structure
from ruleforge.language.vocabulary import MAX_LEVELS, NULL_WORDS


@collector_paused()
def load_program(
    source: Source, includer: Includer | None = None, needs_decision: bool = True
) -> Program:
    """Without `needs_decision`, the file may be one that is only there to be included."""
    file = parse(source)
    if any(isinstance(node, tree.Include) for node in file.declarations):
        source = (includer or Includer()).splice(source, file)
        file = parse(source)
    return check_file(source, file, needs_decision)


@collector_paused()
def check_file(source: Source, file: tree.File, needs_decision: bool = True) -> Program:
    return _Checker(source, without_null_tests(file, source.text)).check(needs_decision)


class _Checker:
    def __init__(self, source: Source, file: tree.File) -> None:
        self.source, self.file = source, file
        self.findings = Findings(source)
        self.expander = Expander(file.functions(), self.findings)
        nodes = list(file.definitions())
        if self.expander.functions:
            nodes = [tree.map_expressions(node, self.expander.expand) for node in nodes]
        self.definitions: dict[str, Definition] = {}
        for node in nodes:
            self.definitions.setdefault(node.name, node)
        self.has_inputs = any(isinstance(node, tree.Inputs) for node in file.declarations)
        self.inferred: list[tree.Input] = []
        self.reads: dict[str, tuple[str, ...]] = {}
        for node in nodes:
            self.reads[node.name] = self._resolve(node)
        for test in (node for node in file.declarations if isinstance(node, tree.Test)):
            for expected in test.expectations:
                self._project(expected.name, expected.name_span)
        self.variables = {name: TypeVariable() for name in self.definitions}
        self.types = TypeChecker(self.variables, self.findings)
        self.types.functions = [function.name for function in file.functions()]
        self.extras: dict[tuple[str, str], TypeVariable] = {}

    def check(self, needs_decision: bool) -> Program:
        check_structure(self.file, self.findings, needs_decision)
        # In this order a mismatch shows where a name is used, not where it is defined.
        for name in dependency_order(self.reads, self.definitions, self._report_cycle):
            self._type(self.definitions[name])
        self.types.finish()
        for node in self.inferred:
            for owner, rest in self._owners(node.name):
                if self.variables[owner.name].is_list:
                    self._unknown(node, field_hint(owner.name, rest))
        untyped = untyped_inputs(
            self.inferred, self.definitions, self.variables, self.findings, self.types.grows
        )
        for name, definition in self.definitions.items():
            if not self.variables[name].type and self.variables[name].is_too_deep:
                message = f"the lists of {short_name(name)} nest deeper than {MAX_LEVELS}"
                self.findings.add(definition.name_span, "too-deep", message)
                break
        if any(found.code == "too-deep" for found in self.findings.found):
            raise RulesError(dict.fromkeys(self.findings.found))
        program = self._program(untyped)
        self._check_uncalled(program)
        for test in program.tests:
            check_test(test, program, self.findings)
        if self.types.grows and not self.findings.found:
            program = replace(program, item_limit=item_limit(program, self.findings))
        if self.findings.found:
            raise RulesError(dict.fromkeys(self.findings.found))
        return program

    def _program(self, untyped: frozenset[str]) -> Program:
        for node in self.inferred:
            if self.variables[node.name].is_list:
                self.definitions[node.name] = declaration(node, self.variables, self.findings)
        self.types.annotate()
        types = {name: variable.resolved() for name, variable in self.variables.items()}
        types |= dict.fromkeys(untyped, Type.TEXT)
        extras = {key: found.resolved() for key, found in self.extras.items()}
        return Program(self.source, self.file, self.definitions, types, extras, self.reads, untyped)

    def _check_uncalled(self, program: Program) -> None:
        """Find the faults in a function that hold whatever its arguments."""
        for key, body in self.expander.bodies.items():
            if key in self.expander.called or self.findings.found:
                continue
            uses = tree.names_in(body)
            for use in uses if self.has_inputs else ():
                if use.name not in self.definitions:
                    self._undeclared(use)
            known = {use.name for use in uses} & program.types.keys()
            checker = TypeChecker(
                {n: TypeVariable.of(program.types[n]) for n in known}, self.findings
            )
            checker.functions = self.types.functions
            checker.of(body)
            checker.finish()

    def _resolve(self, node: Definition) -> tuple[str, ...]:
        """Return the names that a definition reads. An unknown one is reported or inferred."""
        uses = [use for expr in tree.expressions_of(node) for use in tree.names_in(expr)]
        for use in uses:
            if use.name not in self.definitions:
                self._undeclared(use)
        return tuple(dict.fromkeys(use.name for use in uses if use.name in self.definitions))

    def _owners(self, name: str) -> list[tuple[Definition, str]]:
        """Return each definition whose name stands before a dot, with what follows that dot."""
        dots = (at for at, character in enumerate(name[:200]) if character == ".")
        found = ((self.definitions.get(name[:at]), name[at + 1 :]) for at in dots)
        return [(owner, rest) for owner, rest in found if owner]

    def _project(self, name: str, span: tree.Span) -> bool:
        """Define the name if it is `decision.extra`, and return whether it is now defined."""
        for owner, extra in () if name in self.definitions else self._owners(name):
            if isinstance(owner, tree.Decision) and extra in owner.extra_names:
                node = tree.Projection(name, owner.name, extra, span=span, name_span=span)
                self.definitions[name], self.reads[name] = node, (owner.name,)
        return name in self.definitions

    def _undeclared(self, use: tree.Name) -> None:
        name = use.name
        if self._project(name, use.span):
            return
        owners = self._owners(name)
        decisions = [owner for owner, _ in owners if isinstance(owner, tree.Decision)]
        lists = [(o, rest) for o, rest in owners if isinstance(o, tree.Input) and o.depth]
        if decisions:
            owner = decisions[0]
            near = self.findings.near_name(name, (f"{owner.name}.{e}" for e in owner.extra_names))
            hint = near or f"no rule of {spell_name(owner.name)} has such an extra"
        elif lists:
            hint = field_hint(lists[0][0].name, lists[0][1])
        elif self.has_inputs:
            hint = self._unknown_hint(name)
        else:
            self.inferred.append(tree.Input(name, None, span=use.span, name_span=use.span))
            self.definitions[name] = self.inferred[-1]
            return
        self._unknown(use, hint)

    def _unknown(self, use: tree.Name | tree.Input, hint: Hint | str) -> None:
        self.findings.add(use.span, "unknown-name", f"unknown name {short_name(use.name)}", hint)

    def _unknown_hint(self, name: str) -> Hint | str:
        listed = (d.values for d in self.definitions.values() if hasattr(d, "values"))
        if any(literal.value == name for values in listed for literal in values):
            return quotes_hint(name)
        if name.lower() in (*NULL_WORDS, "nan", "na"):
            return "test for a missing value with `is missing`"
        if name.lower() in self.expander.functions:
            return f"{name} is a function; call it as {name}(...)"
        near = self.findings.near_name(name, self.definitions)
        return near or quotes_hint(name, "declare it under `inputs`, or ")

    def _report_cycle(self, members: list[str]) -> None:
        names = listing([short_name(member) for member in members], most=50)
        verb = "depend on each other" if len(members) > 1 else "depends on itself"
        self.findings.add(self.definitions[members[0]].name_span, "cycle", f"{names} {verb}")

    def _type(self, node: Definition) -> None:
        variable, name = self.variables[node.name], short_name(node.name)
        if isinstance(node, tree.Let):
            self.types.require(node.expr, self.types.of(node.expr), variable, f"{name} is used as")
        elif isinstance(node, tree.Projection):
            extra = self.extras.setdefault((node.decision, node.extra), TypeVariable())
            decision = self.definitions[node.decision]
            is_list = isinstance(decision, tree.Decision) and decision.strategy.aggregates
            unify(variable, TypeVariable(item=extra) if is_list else extra)
        elif isinstance(node, tree.Decision):
            result = self._of_values(node)
            unify(variable, TypeVariable(item=result) if node.strategy.collects else result)
            self._type_decision(node, result)
        else:
            unify(variable, self._declared(node, node.name))

    def _of_values(self, node: tree.Input | tree.Decision) -> TypeVariable:
        variable = TypeVariable()
        for literal in node.values:
            self.types.require(literal, self.types.of(literal), variable, "the first value is")
        return variable

    def _declared(self, node: tree.Input, path: str) -> TypeVariable:
        variable = self._of_values(node)
        if node.type and node.type.text in list(Type):
            variable = TypeVariable(Type(node.type.text))
        elif node.fields:
            paths = {field.name: field_path(path, field.name) for field in node.fields}
            fields = {field.name: self._declared(field, paths[field.name]) for field in node.fields}
            self.variables |= {paths[name]: field for name, field in fields.items()}
            variable = TypeVariable(fields=fields, path=path)
        for _ in range(node.depth):
            variable = TypeVariable(item=variable)
        return variable

    def _type_decision(self, decision: tree.Decision, variable: TypeVariable) -> None:
        types, strategy = self.types, decision.strategy
        if strategy.needs_numbers:
            culprit = next(iter(decision.values), tree.Name("", span=decision.name_span))
            types.require(culprit, variable, Type.NUMBER, f"`{strategy}` needs")
        values = dict.fromkeys(literal.value for literal in decision.values)
        each = f"each result of {short_name(decision.name)} is"
        for group, branch in decision.branches():
            if isinstance(branch, tree.Rule):
                types.require_condition(branch.condition)
            result = branch.result
            if not (isinstance(result, tree.Literal) and type_of(result.value) is variable.type):
                types.require(result, types.of(result), variable, each)
            self._check_result(decision, group, branch, values)
            if let := branch.confidence_name:
                types.require(let, types.of_scalar(let), Type.NUMBER, "a confidence is")
            for extra in branch.extras:
                kind = self.extras.setdefault((decision.name, extra.name), TypeVariable())
                where = f"elsewhere {short_name(extra.name)} is"
                types.require(extra.expr, types.of(extra.expr), kind, where)

    def _check_result(
        self,
        decision: tree.Decision,
        group: tree.Group | None,
        branch: tree.Branch,
        values: dict[tree.Value, None],
    ) -> None:
        result = branch.result
        if isinstance(result, tree.Literal):
            if values and result.value not in values:
                value = shorten(spell_value(result.value))
                message = f"{value} is not one of the values of {short_name(decision.name)}"
                hint = self.findings.near_value(result.value, values) or "add it to them"
                self.findings.add(result.span, "bad-result", message, hint)
            return
        hint = ""
        if isinstance(result, tree.Name):
            if result.name not in self.definitions:
                return  # Reported as an unknown name.
            hint = quotes_hint(result.name)
        strategies = [block.strategy for block in (decision, group) if block]
        reasons = [f"under `{s}`" for s in strategies if s.needs_literals]
        if isinstance(result, tree.Missing):
            if reasons and branch is not decision.otherwise:
                message = f"{reasons[0]}, only the decision's `otherwise` may give `missing`"
                self.findings.add(result.span, "bad-result", message)
        elif values or reasons:
            reason = "with declared values" if values else reasons[0]
            self.findings.add(result.span, "bad-result", f"{reason}, a result is a literal", hint)
