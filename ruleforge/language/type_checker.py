"""Infers the types of expressions by unification, so an undeclared input takes that of its use."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, assert_never

from ruleforge.language import tree
from ruleforge.language.builtins import (
    FUNCTIONS,
    Constant,
    Generic,
    Items,
    Parameter,
    spell_arity,
)
from ruleforge.language.diagnostics import Findings
from ruleforge.language.spelling import listing, short_name, shorten
from ruleforge.language.tree import Expr
from ruleforge.language.type_hints import list_hint, mismatch_hint, word_hint
from ruleforge.language.types import TYPES_BY_CLASS, Type, field_path, type_of
from ruleforge.language.unification import TypeVariable, unify

Typed = list[tuple[Expr, TypeVariable]]


class TypeChecker:
    def __init__(
        self, names: Mapping[str, TypeVariable], findings: Findings, checked: bool = False
    ) -> None:
        """With `checked`, the types that an earlier check wrote on nodes are taken as they are."""
        self.names, self.findings, self.checked = names, findings, checked
        # The names of the file's own functions, for suggestions.
        self.functions: list[str] = []
        # The scalar types of names, as far as they have been asked for.
        self._known: dict[str, Type | None] = {}
        # By identity, since learners give many rules the same node.
        self._settled: set[int] = set()
        # By the variable of each loop around the node at hand, the list and the type of its items.
        self._scope: dict[str, tuple[Expr, TypeVariable]] = {}
        # The rest waits until every use has been seen.
        self._ordered: Typed = []
        self._scalar: Typed = []
        self._measured: Typed = []
        self._limited: list[tuple[Expr, TypeVariable, tuple[Type, ...], str]] = []
        self._inferred: list[tuple[Any, TypeVariable]] = []
        self._members: list[tuple[tree.Variable, TypeVariable]] = []
        # Whether any value can be larger than those that it is made from.
        self.grows = False

    def of(self, expr: Expr) -> TypeVariable:
        return tree.fold(expr, self._visit)

    def of_scalar(self, expr: Expr) -> TypeVariable:
        """Return the type of an expression that must not be a list."""
        return self._no_list(expr, self.of(expr))

    def require_condition(self, condition: Expr) -> None:
        for part in tree.conjuncts(condition):
            if id(part) not in self._settled and not self._is_settled(part):
                self.require(condition, self.of_scalar(condition), Type.BOOL, "`if` needs")
                return
            self._settled.add(id(part))

    def _is_settled(self, test: Expr) -> bool:
        """Fast path: whether it is a well-typed test of a name of known type against literals.

        Such a test has no fault and tells nothing new, so it needs no unification.
        """
        if isinstance(test, tree.Compare):
            operands, ordered = test.operands, test.operators[0][0] in "<>"
        elif isinstance(test, tree.In) and isinstance(among := test.operands[1], tree.ListOf):
            operands, ordered = (test.operands[0], *among.items), False
        else:
            return False
        kind = None
        for operand in operands:
            if isinstance(operand, tree.Literal):
                own = TYPES_BY_CLASS.get(type(operand.value))
            elif isinstance(operand, tree.Name):
                own = self._known.get(operand.name) or self._look_up(operand.name)
            else:
                return False
            if own is None or (kind is not None and own is not kind):
                return False
            kind = own
        return kind is not None and (kind.ordered or not ordered)

    def _look_up(self, name: str) -> Type | None:
        self._known[name] = self.names[name].type if name in self.names else None
        return self._known[name]

    def require(
        self, expr: Expr, found: TypeVariable, wanted: TypeVariable | Type, where: str
    ) -> None:
        """Unify the types, or report a mismatch. `where` starts the message, as in "`if` needs"."""
        other = wanted if isinstance(wanted, TypeVariable) else TypeVariable(wanted)
        if unify(found, other):
            return
        message = f"{where} {other.noun}, but {self._quote(expr)} is {found.noun}"
        if found.is_free or other.is_free:
            message = f"{self._quote(expr)} would have to be a list of itself"
        elif found.noun == other.noun:
            message += " of another kind"
        self.findings.add(expr.span, "type", message, mismatch_hint(expr, found, other, where))

    def finish(self) -> None:
        """Run the checks that were deferred until every use had been seen."""
        allowed: dict[TypeVariable, list[Type]] = {}
        for _, found, among, _ in self._limited:
            so_far = allowed.get(found.root(), among)
            allowed[found.root()] = [kind for kind in so_far if kind in among] or [*so_far]
        for variable, kinds in allowed.items():
            # `income - debt` could be of dates, but says numbers unless another use says dates.
            unify(variable, TypeVariable(kinds[0]))
        for expr, found, among, where in self._limited:
            if found.type and found.type not in among:
                wanted = listing([kind.noun for kind in among], "or")
                message = f"{where} {wanted}, but {self._quote(expr)} is {found.noun}"
                hint = mismatch_hint(expr, found, TypeVariable(among[0]), where)
                self.findings.add(expr.span, "type", message, hint)
        for expr, found in self._measured:
            if not found.is_list:
                self.require(expr, found, Type.TEXT, "length needs")
        for expr, found in self._ordered:
            if found.type and not found.type.ordered:
                message = f"{self._quote(expr)} is {found.noun}, which cannot be ordered"
                self.findings.add(expr.span, "type", message, "only numbers, dates and times can")
        for expr, found in self._scalar:
            if not found.is_free:
                self._no_list(expr, found)
        for node, found in self._inferred:
            if found.is_too_deep:
                self.findings.add(node.span, "too-deep", "these lists are nested too deep")
                break

    def annotate(self) -> None:
        """Write the inferred types on the nodes that keep theirs."""
        for node, found in self._inferred:
            object.__setattr__(node, "type", found.resolved())
        for node, record in self._members:
            object.__setattr__(node, "path", field_path(record.root().path or "", node.member))

    def _visit(self, node: Expr, operands: list[TypeVariable]) -> TypeVariable:
        match node:
            case tree.Literal():
                return TypeVariable(None if node.value is None else type_of(node.value))
            case tree.Name():
                return self.names.get(node.name) or TypeVariable()
            case tree.ListOf():
                return self._list([(item, self._visit(item, [])) for item in node.items])
            case tree.Call():
                return self._call(node, operands)
            case tree.Arithmetic() | tree.Negate():
                typed = self._scalars(node, operands)
                if isinstance(node, tree.Arithmetic) and node.operators[0] == "-":
                    self._alike(typed[:2])
                    self._limited.append((*typed[0], (Type.NUMBER, Type.DATE), "`-` needs"))
                    typed = typed[2:]
                self._require_all(typed, Type.NUMBER, "arithmetic needs")
                return TypeVariable(Type.NUMBER)
            case tree.And() | tree.Or() | tree.Not():
                where = f"`{type(node).__name__.lower()}` needs"
                self._require_all(self._scalars(node, operands), Type.BOOL, where)
            case tree.Compare():
                self._alike(typed := self._scalars(node, operands))
                if node.operators[0] not in ("=", "!="):
                    self._ordered.append(typed[0])
            case tree.In():
                value, among = node.operands
                item = self._item(among, operands[1], "`in` needs")
                where = "each item of the list is"
                self.require(value, self._no_list(value, operands[0]), item, where)
            case tree.IsMissing():
                pass
            case tree.Expansion():
                return operands[0]
            case _:
                if self.checked and node.type:
                    return TypeVariable.of(node.type)
                self._inferred.append((node, found := self._infer(node, operands)))
                return found
        return TypeVariable(Type.BOOL)

    def _infer(
        self,
        node: tree.Missing | tree.Variable | tree.ListExpr | tree.Conditional | tree.Comprehension,
        operands: list[TypeVariable],
    ) -> TypeVariable:
        match node:
            case tree.Missing():
                return TypeVariable()
            case tree.Variable():
                return self._variable(node)
            case tree.ListExpr():
                self.grows = True
                return self._list(self._values(node, operands))
            case tree.Conditional():
                *pairs, default = self._values(node, operands)
                self._require_all(pairs[::2], Type.BOOL, "`if` needs")
                self._alike([*pairs[1::2], default])
                return default[1]
            case tree.Comprehension():
                return self._loop(node, operands[0])
            case _:
                assert_never(node)

    def _loop(self, node: tree.Comprehension, listed: TypeVariable) -> TypeVariable:
        source, outer, self.grows = node.operands[0], self._scope, True
        self._scope = outer | {node.variable: (source, self._item(source, listed, "`for` needs"))}
        if node.condition:
            self.require(node.condition, self.of(node.condition), Type.BOOL, "`if` needs")
        result = self.of(node.result)
        self._scope = outer
        return TypeVariable(item=result)

    def _variable(self, node: tree.Variable) -> TypeVariable:
        if node.name not in self._scope:  # A parameter of a function that nothing calls.
            return TypeVariable()
        source, item = self._scope[node.name]
        object.__setattr__(node, "source", source)
        if not node.member:
            return item
        record = item.root()
        if record.is_free:
            record.fields = {}
        if record.fields is None:
            message = f"{short_name(node.name)} is {item.noun}, which has no fields"
            self.findings.add(node.span, "type", message)
        elif node.member in record.fields or record.path is None:
            self._members.append((node, record))
            return record.fields.setdefault(node.member, TypeVariable())
        else:
            message = f"the items of {self._quote(source)} have no field {short_name(node.member)}"
            hint = self.findings.near_name(node.text, (f"{node.name}.{f}" for f in record.fields))
            self.findings.add(node.span, "unknown-name", message, hint or "declare it in `inputs`")
        return TypeVariable()

    def _item(self, expr: Expr, found: TypeVariable, where: str) -> TypeVariable:
        """Return the type of the items of what must be a list."""
        if not unify(found, listed := TypeVariable(item=TypeVariable())):
            message = f"{where} a list, but {self._quote(expr)} is {found.noun}"
            self.findings.add(expr.span, "type", message, list_hint(found, where))
        return listed.item or listed

    def _scalars(self, node: tree.Operation, operands: list[TypeVariable]) -> Typed:
        return [(e, self._no_list(e, t)) for e, t in zip(node.operands, operands, strict=True)]

    def _values(self, node: tree.Operation, operands: list[TypeVariable]) -> Typed:
        return [(e, self._no_record(e, t)) for e, t in zip(node.operands, operands, strict=True)]

    def _require_all(self, typed: Typed, wanted: TypeVariable | Type, where: str) -> None:
        for expr, found in typed:
            self.require(expr, found, wanted, where)

    def _alike(self, typed: Typed) -> None:
        # A literal is the likelier mistake, so the others decide the expected type.
        (expr, found), *rest = sorted(typed, key=lambda pair: isinstance(pair[0], tree.Literal))
        self._require_all(rest, found, f"{self._quote(expr)} is")

    def _list(self, typed: Typed) -> TypeVariable:
        self._require_all(typed, items := TypeVariable(), "the first item is")
        return TypeVariable(item=items)

    def _call(self, node: tree.Call, operands: list[TypeVariable]) -> TypeVariable:
        name, builtin, generic = node.function, FUNCTIONS.get(node.function), TypeVariable()
        if builtin is None:
            hint = word_hint(name, [*self.functions, *FUNCTIONS])
            self.findings.add(node.span, "unknown-function", f"unknown function {name}", hint)
            return generic
        self.grows |= name in ("concat", "split")
        if name == "length" and len(operands) == 1 and operands[0].is_free:
            self._measured.append((node.operands[0], operands[0]))  # It may yet prove a list.
            return TypeVariable(Type.NUMBER)
        overloads = [(p, s) for s in builtin.signatures if (p := s.parameters(len(operands)))]
        if not overloads:
            message = f"{name} takes {spell_arity(*builtin.arity)}, not {len(operands)}"
            hint_text = f"for several values, write {name}([a, b])" * builtin.on_lists
            self.findings.add(node.span, "bad-call", message, hint_text * (name != "length"))
            overloads = [((), builtin.signatures[0])]
        fitting = (overload for overload in overloads if all(map(_fits, overload[0], operands)))
        parameters, signature = next(fitting, overloads[0])
        for expr, found, parameter in zip(node.operands, operands, parameters, strict=False):
            self._argument(expr, found, parameter, generic, f"{name} needs")
        if signature.among and parameters:
            self._limited.append((node.operands[0], generic, signature.among, f"{name} needs"))
        return generic if isinstance(signature.gives, Generic) else TypeVariable.of(signature.gives)

    def _argument(
        self, expr: Expr, found: TypeVariable, wanted: Parameter, generic: TypeVariable, where: str
    ) -> None:
        match wanted:
            case Type():
                self.require(expr, self._no_list(expr, found), wanted, where)
            case Generic():
                check = self._no_list if wanted is Generic.T else self._no_record
                self.require(expr, check(expr, found), generic, where)
            case Items(of):
                item = self._item(expr, found, where)
                if isinstance(expr, tree.Comprehension) and of is not Generic.ANY:
                    self._argument(expr.result, item, of, generic, where)
                elif isinstance(of, Type) and found.is_list:
                    self.require(expr, found, TypeVariable(item=TypeVariable(of)), where)
                elif of is Generic.T:
                    self._argument(expr, item, of, generic, where)
            case Constant():
                value = expr.value if isinstance(expr, tree.Literal) else None
                if complaint := wanted.complaint(value):
                    self.findings.add(expr.span, "bad-call", complaint)
            case _:
                assert_never(wanted)

    def _no_list(self, expr: Expr, found: TypeVariable) -> TypeVariable:
        if found.type:
            return found
        if found.is_free:
            self._scalar.append((expr, found))
        elif found.is_list:
            hint = "test a list with `in` or length(), or go through it with `for`"
            self.findings.add(expr.span, "type", f"{self._quote(expr)} is {found.noun}", hint)
            return TypeVariable()
        return self._no_record(expr, found)

    def _no_record(self, expr: Expr, found: TypeVariable) -> TypeVariable:
        if not found.is_record:
            return found
        field = next(iter(found.root().fields or ()), "NAME")
        hint = f"read a field of each item, as in i.{field}; length() counts the items"
        verb = "is a record" if isinstance(expr, tree.Variable) else "holds records"
        self.findings.add(expr.span, "type", f"{self._quote(expr)} {verb}", hint)
        return TypeVariable()

    def _quote(self, expr: Expr) -> str:
        start, end = expr.span
        return shorten(" ".join(self.findings.source.text[start : min(end, start + 200)].split()))


def _fits(parameter: Parameter, found: TypeVariable) -> bool:
    if isinstance(parameter, Items) != found.is_list:
        return False
    return not isinstance(parameter, Type) or found.type in (None, parameter)
