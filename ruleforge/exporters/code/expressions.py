"""Writes expressions, for Python and JavaScript alike."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TypeGuard, assert_never

from ruleforge.exporters.code.calls import write_call
from ruleforge.exporters.code.conditions import Clause, Test, all_of, spell
from ruleforge.exporters.code.scope import Scope
from ruleforge.exporters.code.terms import (
    ATOM,
    MOST_NESTED,
    TEST,
    UNARY,
    Code,
    Literals,
    Term,
    Terms,
    choice,
    depth_of,
    needs_of,
)
from ruleforge.language import tree
from ruleforge.language.builtins import OPPOSITES
from ruleforge.language.numbers import is_long
from ruleforge.language.spelling import spell_name
from ruleforge.language.types import Type, ValueType, is_number, type_of


@dataclass
class _Loop:
    """A loop whose body is being written."""

    name: str
    # How many loops around it have the same name.
    shadows: int
    # The variables of the item's fields that are read, by field.
    members: dict[str, str] = field(default_factory=dict)


class Expressions(Terms):
    """Writes one function's expressions."""

    def __init__(self, scope: Scope) -> None:
        super().__init__(scope)
        # The names of the ruleset that were read.
        self.reads: dict[str, None] = {}
        self._loops: dict[str, _Loop] = {}

    def expression(self, expr: tree.Expr) -> str:
        return self.value(self._fold(expr)).code

    def condition(self, expr: tree.Expr) -> str:
        return spell(self.scope, self.test(self._fold(expr)).true)

    def _fold(self, expr: tree.Expr) -> Code:
        def visit(node: tree.Expr, parts: list[tuple[int, Code]]) -> tuple[int, Code]:
            """Also return where the node's statements start in the prelude."""
            start = parts[0][0] if parts else len(self.prelude)
            if isinstance(node, tree.Expansion):
                title = f"function {spell_name(node.written.function)}"
                self.prelude.insert(start, self.scope.syntax.comment(title))
            return start, self._visit(node, [code for _, code in parts])

        return tree.fold(expr, visit)[1]

    def _visit(self, node: tree.Expr, parts: list[Code]) -> Code:
        match node:
            case tree.Literal():
                return self._literal(node.value)
            case tree.ListOf():
                return Literals(node.values)
            case tree.Name():
                return self._name(node.name)
            case tree.Variable():
                return self._item(node)
            case tree.Missing():
                return Term(self.scope.literal(None), self._type(node), may_be_none=True)
            case tree.And():
                return all_of([self.test(part) for part in parts])
            case tree.Or():
                return all_of([self.test(part).negated() for part in parts]).negated()
            case tree.Not():
                return self.test(parts[0]).negated()
            case tree.In():
                test = self._member(self.without_nan(self.term(parts[0])), parts[1])
                return test.negated() if node.negated else test
            case tree.Call():
                return write_call(self, node, parts)
            case tree.ListExpr():
                items = [self.value(part) for part in parts]
                code = f"[{self.scope.syntax.listed([item.code for item in items])}]"
                return Term(code, self._type(node), depth=depth_of(items))
            case tree.Conditional():
                return self._conditional(self._type(node), parts)
        terms = [self.term(part) for part in parts]
        match node:
            case tree.Expansion():  # It gets a statement, to stand under the function's name.
                return terms[0] if terms[0].code in self.temporaries else self.stored(terms[0])
            case tree.Comprehension():
                return self._loop(node, terms[0])
            case tree.IsMissing():
                test = self._is_missing(terms[0])
                return test.negated() if node.negated else test
            case tree.Compare():
                return self._compare(node, terms)
            case tree.Negate():
                term = self.as_float(terms[0])
                code = f"-{term.within(ATOM)}"
                return replace(term, code=code, binding=UNARY, depth=depth_of(terms))
            case tree.Arithmetic():
                result = terms[0]
                for operator, term in zip(node.operators, terms[1:], strict=True):
                    result = self._arithmetic(self.term(result), operator, term)
                return result
            case _:
                assert_never(node)

    def _type(self, node: tree.Inferred) -> ValueType:
        assert node.type
        return node.type

    def _literal(self, value: tree.Value) -> Term:
        code = self.scope.literal(value)
        binding = UNARY if code.startswith("-") else ATOM
        term = Term(code, type_of(value), binding=binding, is_safe=value != 0)
        return replace(term, may_be_int=True) if type(value) is int else term

    def _name(self, name: str) -> Code:
        if listed := self.scope.named_list(name):
            return Literals(listed.values, name)
        self.reads[name] = None
        program, variable = self.scope.program, self.scope.variables[name]
        needs = () if program.definitions[name].has("required") else (variable,)
        kind = program.types[name]
        return Term(variable, kind, needs, may_be_int=kind is Type.NUMBER)

    def _item(self, node: tree.Variable) -> Term:
        loop, kind = self._loops[node.name], self._type(node)
        variable = self.scope.loop_variable(loop.name, loop.shadows, node.member)
        if node.member:
            loop.members[node.member] = variable
        return Term(variable, kind, (variable,), may_be_int=kind is Type.NUMBER)

    def _loop(self, node: tree.Comprehension, items: Term) -> Term:
        """Write a `for` statement that fills a list, which counts only if `items` is present."""
        scope, indented = self.scope, self.scope.syntax.indented
        if items.needs and not items.is_optional_variable:
            items = self.stored(items)
        results = self.assign("[]")
        outer, before, shadowed = self._loops, self.prelude, self._loops.get(node.variable)
        loop = _Loop(node.variable, shadowed.shadows + 1 if shadowed else 0)
        self._loops, self.prelude = outer | {loop.name: loop}, []

        condition = self.condition(node.condition) if node.condition else None
        body, self.prelude = self.prelude, []
        append = scope.emit("append", results, self.expression(node.result))
        kept = [*self.prelude, append]
        body += [scope.branch(condition, kept)] if condition else kept
        self._loops, self.prelude = outer, before

        item = scope.loop_variable(loop.name, loop.shadows)
        reads = [scope.emit("field", v, item, scope.literal(f)) for f, v in loop.members.items()]
        source = scope.emit("or empty", items.code) if items.needs else items.code
        self.prelude.append(scope.emit("for", item, source, indented([*reads, *body])))
        return Term(results, self._type(node), items.needs)

    def _conditional(self, kind: ValueType, parts: list[Code]) -> Term:
        *pairs, default = parts
        cases = [
            (self.test(pairs[at]), self.value(pairs[at + 1])) for at in range(0, len(pairs), 2)
        ]
        result = self.value(default)
        # A long chain is nested to a parser, so it is written in runs, from its end.
        for start in reversed(range(0, len(cases), MOST_NESTED)):
            run, rest = cases[start : start + MOST_NESTED], self.value(result)
            arms = [(self.formula(test.true), term.within(TEST)) for test, term in run]
            depth = depth_of([rest, *(part for case in run for part in case)]) + len(run)
            may_be_int = rest.may_be_int or any(term.may_be_int for _, term in run)
            code = self.scope.cases(arms, rest.within(TEST))
            result = choice(code, Term("", kind, depth=depth, may_be_int=may_be_int))
        return result

    def _is_missing(self, term: Term) -> Test:
        variable = term if term.is_optional_variable else self.stored(term)
        return self.pair("absent", "present", [replace(variable, needs=())])

    def _compare(self, node: tree.Compare, terms: list[Term]) -> Test:
        first = node.operators[0]
        if first in ("=", "!="):
            terms = [self.without_nan(term) for term in terms]
            has_int = any(term.may_be_int for term in terms)
            size = "long " if has_int and not any(map(_is_short_literal, node.operands)) else ""
            bare = f"{size}=" if _is_bare(terms) else ""
            return self.pair(size + first, size + OPPOSITES[first], terms, bare)
        sides = enumerate(node.operators)
        tests = [self.pair(o, OPPOSITES[o], terms[i : i + 2]) for i, o in sides]
        if len(tests) == 1:
            return tests[0]
        code = self.scope.emit("range", *(term.code for term in terms), *node.operators)
        return replace(all_of(tests), true=Clause(code, needs_of(terms)))

    def _member(self, term: Term, among: Code) -> Test:
        if not isinstance(among, Literals):
            return self._computed_member(term, self.term(among))
        scope = self.scope
        items = scope.literals(dict.fromkeys(int(v) if _is_long(v) else v for v in among.values))
        if (name := among.constant_name) is not None:
            template, code = "in set", scope.constant("SET", name, scope.emit("set", items))
        else:
            template, code = "in list", scope.emit("short list", items)
        key = self.apply("key", [term], term.type) if any(map(_is_long, among.values)) else term
        bare = template if term.is_optional_variable else ""
        return self.pair(template, f"not {template}", [key, Term(code, term.type)], bare)

    def _computed_member(self, term: Term, items: Term) -> Test:
        """Such a list may be empty or have missing items, so `lacks` is no plain `not in`."""
        if term.type is Type.NUMBER:
            term = self.apply("key", [term], term.type)
            items = self.apply("keys", [items], items.type)
        found = self.scope.emit("in list", term.within(UNARY), items.code)
        lacks = self.scope.emit("lacks", items.code, self.value(term).code)
        both = [term, items]
        return Test(Clause(found, needs_of(both)), Clause(lacks, items.needs), depth_of(both))

    def _arithmetic(self, a: Term, operator: str, b: Term) -> Term:
        if a.type is Type.DATE:
            return self.apply("days between", [a, b], Type.NUMBER)
        may_fail = not b.is_safe if operator == "/" else not (a.is_safe or b.is_safe)
        may_be_nan = a.may_be_nan or b.may_be_nan or may_fail
        return replace(self.apply(operator, [a, b], Type.NUMBER), may_be_nan=may_be_nan)


def _is_long(value: tree.Value) -> TypeGuard[float]:
    return is_number(value) and is_long(value)


def _is_short_literal(expr: tree.Expr) -> bool:
    """Whether it is a literal that no long whole number can equal."""
    return isinstance(expr, tree.Literal) and not _is_long(expr.value)


def _is_bare(terms: Sequence[Term]) -> bool:
    """Whether `=` needs no guard: only one side can be missing, and it is a plain variable."""
    optional = [term for term in terms if term.needs]
    return len(optional) == 1 and optional[0].is_optional_variable
