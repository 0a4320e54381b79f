"""Expands the calls of a file's own functions in place, so that no back end knows of them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from ruleforge.language import tree
from ruleforge.language.diagnostics import Findings, RulesError
from ruleforge.language.program import dependency_order
from ruleforge.language.spelling import UniqueNames, counted, listing
from ruleforge.language.tree import Expr
from ruleforge.language.vocabulary import MAX_DEPTH, MAX_EXPANDED


class Expander:
    """As for the built-in ones, case does not matter in a function's name.

    One that has the name of a built-in hides it, so a later release cannot break the file.
    """

    def __init__(self, functions: Sequence[tree.Function], findings: Findings) -> None:
        self.findings, self.left = findings, MAX_EXPANDED
        self.functions = {function.name.lower(): function for function in reversed(functions)}
        # With inner calls expanded. Each parameter is a Variable, named by a dot and its place.
        self.bodies: dict[str, Expr] = {}
        self.called: set[str] = set()
        calls = {key: self._calls(function) for key, function in self.functions.items()}
        for key in dependency_order(calls, reversed(calls), self._refuse_recursion):
            function = self.functions[key]
            places = {name.name: f".{at}" for at, name in enumerate(function.parameters)}
            self.bodies[key] = self.expand(tree.bind(function.expr, places))
        self.called.clear()

    def _calls(self, function: tree.Function) -> tuple[str, ...]:
        keys = (n.function.lower() for n in tree.nodes_in(function) if isinstance(n, tree.Call))
        return tuple(key for key in keys if key in self.functions)

    def _refuse_recursion(self, keys: list[str]) -> None:
        names = listing([self.functions[key].name for key in keys], most=50)
        message = f"{names} {'call each other' if len(keys) > 1 else 'calls itself'}"
        self._refuse(self.functions[keys[0]].name_span, "cycle", message, "there is no recursion")

    def _refuse(self, span: tree.Span, code: str, message: str, hint: str) -> None:
        self.findings.add(span, code, message, hint)
        raise RulesError(self.findings.found)

    def expand(self, expr: Expr) -> Expr:
        return tree.rewrite(expr, self._change)

    def _change(self, node: Expr) -> Expr:
        if not isinstance(node, tree.Call) or (key := node.function.lower()) not in self.functions:
            return node
        self.called.add(key)
        function, body = self.functions[key], self.bodies[key]
        if len(node.operands) != len(function.parameters):
            takes = counted(len(function.parameters), "argument")
            message = f"{function.name} takes {takes}, not {len(node.operands)}"
            self.findings.add(node.span, "bad-call", message)
            return tree.Missing(span=node.span)
        self._charge(node, body)
        expansion = tree.Expansion(
            (self._substituted(body, node),),
            replace(node, parenthesized=False),
            span=node.span,
            parenthesized=node.parenthesized,
        )
        if _height(expansion) > MAX_DEPTH:
            message = f"with its functions expanded, this is nested deeper than {MAX_DEPTH}"
            self._refuse(node.span, "too-deep", message, "name a part of it with `let`")
        return expansion

    def _charge(self, call: tree.Call, body: Expr) -> None:
        nodes = tree.walk(body)
        uses = Counter(node.name for node in nodes if isinstance(node, tree.Variable))
        sizes = (uses[f".{at}"] * len(tree.walk(arg)) for at, arg in enumerate(call.operands))
        self.left -= len(nodes) + sum(sizes)
        if self.left < 0:
            message = f"the file's functions expand past the limit of {MAX_EXPANDED:,} parts"
            hint = "a `let` is computed once, however often it is used"
            self._refuse(call.span, "too-large", message, hint)

    def _substituted(self, body: Expr, call: tree.Call) -> Expr:
        """Return a copy of the body with the arguments put in. No loop captures their variables."""
        outer = {name for argument in call.operands for name in _variables(argument)}
        names = UniqueNames(outer | _variables(body))
        renamed = {name: names.fresh(name) for name in sorted(outer & _variables(body))}

        def change(node: Expr) -> Expr:
            if isinstance(node, tree.Comprehension):
                return replace(node, variable=renamed.get(node.variable, node.variable))
            if isinstance(node, tree.Variable) and node.name.startswith("."):
                return self._member(call.operands[int(node.name[1:])], node.member)
            if isinstance(node, tree.Variable):
                return replace(node, name=renamed.get(node.name, node.name))
            return _own(node)

        return tree.rewrite(body, change)

    def _member(self, argument: Expr, member: str) -> Expr:
        if not member:
            return tree.rewrite(argument, _own)
        if isinstance(argument, tree.Name):
            return replace(argument, name=f"{argument.name}.{member}")
        if isinstance(argument, tree.Variable):
            return replace(argument, member=f"{argument.member}.{member}".removeprefix("."))
        message = f"the function reads the field {member} of this, so it must be a name or an item"
        self.findings.add(argument.span, "bad-call", message)
        return tree.Missing(span=argument.span)


def _own(node: Expr) -> Expr:
    """Copy a node on which the type checker writes, since its type may differ in each use."""
    return replace(node) if isinstance(node, tree.Inferred) else node


def _variables(expr: Expr) -> set[str]:
    nodes = tree.walk(expr)
    names = {node.name for node in nodes if isinstance(node, tree.Variable)}
    return names | {node.variable for node in nodes if isinstance(node, tree.Comprehension)}


def _height(expr: Expr) -> int:
    level, height = [expr], 0
    while level:
        level, height = [child for node in level for child in tree.children(node)], height + 1
    return height
