"""Random rulesets and records, for holding one path to another.

Values come from small pools, so that records sit on thresholds and scores tie.
"""

import math
import sys
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta, timezone

from hypothesis import strategies as st

from ruleforge.language import strategies, tree
from ruleforge.language.builtins import FUNCTIONS, Constant, Generic, Items
from ruleforge.language.types import ListType, Type

seeds = st.integers(0, 2**32)

AWKWARD = ["Petal Width", "10", "and", "Missing", "class", "年龄", "नाम", "a`b\\", 'q"\n', "x.y"]
AWKWARD += ["rule", "group", "test", "with", "by", "date", "given", "expect", "let", "ıf", "inputs"]
AWKWARD += ["for", "function", "include", "count"]
# Where the clocks change in Berlin and New York, and on Lord Howe Island by half an hour.
CHANGES = [datetime(2026, 3, 29, 1), datetime(2026, 10, 25, 1), datetime(2026, 11, 1, 6)]
CHANGES = [change.replace(tzinfo=UTC) for change in (*CHANGES, datetime(2026, 4, 4, 15))]
ACCOUNT = 1234567890123456789
LITERALS = {
    Type.NUMBER: [
        *(0.0, 1.0, -1.0, 2.0, 0.1, 0.30000000000000004, 1.005, -2.5, 1e-7, 1e308, 2.0**53),
        *(19.99, ACCOUNT),
    ],
    Type.TEXT: [
        *("", "a", "A", "a,a", 'q"\\\n', "Éa_%", "a\0b", "a\0c", "😀", "# no", "\u2028"),
        *(",", " 1.50", "-12", "ßİΣ a"),
    ],
    Type.BOOL: [True, False],
    Type.DATE: [date(2024, 2, 29), date(2024, 3, 1), date(1969, 12, 28), date.min, date.max],
    Type.TIMESTAMP: [
        *CHANGES,
        *(change - timedelta(microseconds=1) for change in CHANGES),
        datetime(2024, 2, 29, 23, 30, tzinfo=UTC),
        datetime(1969, 12, 31, 23, 59, 59, 500000, tzinfo=UTC),
    ],
    Type.TIME: [time(0), time(9, 30), time(17, 30, 15), time.max],
}
CELLS = LITERALS | {
    Type.NUMBER: [
        *LITERALS[Type.NUMBER],
        *(math.nextafter(1, 2), math.nextafter(1, 0), math.inf, -math.inf, 1, 2, 2**53 + 1),
        *(64.99, 4.2, 100, ACCOUNT + 1, float(ACCOUNT)),
    ],
    Type.DATE: [*LITERALS[Type.DATE], "2024-03-01", "2024-02-29T23:30:00-08:00"],
    Type.TIMESTAMP: [
        *LITERALS[Type.TIMESTAMP],
        *("2026-03-29T03:00:00+02:00", "2026-10-25 00:59:59.999999", "2024-03-01"),
        datetime(2026, 3, 29, 1),
        datetime(2026, 11, 1, 1, tzinfo=timezone(timedelta(hours=-5))),
    ],
    Type.TIME: [*LITERALS[Type.TIME], "9:30", "17:30:15.000001"],
}
WRONG = {
    Type.NUMBER: ["1", True],
    Type.TEXT: [1.0],
    Type.BOOL: [1, "true"],
    Type.DATE: ["1/2/2024"],
    Type.TIMESTAMP: ["1/2/2024 10:00", 1.0],
    Type.TIME: ["24:00"],
}


class Generator:
    """Builds one valid file. `random` is a `random.Random`."""

    # The shares of groups, of results that are literals, and of each extra.
    GROUPS, LITERAL, EXTRAS = 0.25, 0.5, 0.3
    # A subclass narrows these to what its back end can hold.
    AWKWARD, LITERALS, CELLS, STRATEGIES = AWKWARD, LITERALS, CELLS, (*strategies.STRATEGIES,)
    KINDS, FUNCTIONS = (*Type,), (*FUNCTIONS,)
    # The share of files with list inputs, loops and computed lists.
    LISTS = 0.5

    def __init__(self, random):
        self.random, self.has_lists = random, random.random() < self.LISTS
        self.free = random.sample(self.AWKWARD, len(self.AWKWARD))
        self.names = {kind: [] for kind in Type}
        self.lists = {kind: [] for kind in Type}
        # Lists of records and lists of lists, each with the type of its items.
        self.nested = []
        # Each loop variable and parameter in scope, as a node and its type.
        self.scope, self.functions = [], []
        kinds = [*self.KINDS, *random.choices(self.KINDS, k=2)]
        # A type here is a Type, a ListType, or a dict of a record's declared fields and types.
        self.inputs = [(self.input(kind), kind) for kind in kinds]
        self.inputs += self.some(self.list_input, 1, 3) if self.has_lists else ()
        makers = [self.let, self.decision, self.let, self.decision, self.function, self.formula]
        steps = [random.choice(makers)() for _ in range(random.randint(0, 4))]
        block = tree.Inputs(tuple(field for field, _ in self.inputs), self.marks(Type.NUMBER))
        parts = [block, *steps, self.decision()]
        parts.append(self.example(parts[-1]))
        random.shuffle(parts)
        self.file = tree.File((tree.Version(1), *parts))

    def record(self):
        return {field.name: self.cell(kind) for field, kind in self.inputs}

    def cell(self, kind, wrong=0.01):
        if self.chance(0.15 if isinstance(kind, Type) else 0.08):
            return self.random.choice([None, math.nan])
        if isinstance(kind, Type):
            return self.random.choice(WRONG[kind] if self.chance(wrong) else self.CELLS[kind])
        if self.chance(wrong):
            return "no list or record"
        if isinstance(kind, dict):
            return {f.name: self.cell(of, wrong) for f, of in kind.items() if self.chance(0.95)}
        return list(self.some(lambda: self.cell(kind.item, wrong / 4), 0, 4))

    def kind(self):
        return self.random.choice(self.KINDS)

    def chance(self, share):
        return self.random.random() < share

    def some(self, make, fewest, most):
        return tuple(make() for _ in range(self.random.randint(fewest, most)))

    def flags(self, **shares):
        return tuple(tree.Attribute(name) for name, share in shares.items() if self.chance(share))

    def numbers(self, *names):
        pools = {"priority": [-1, 0, 1], "weight": [0.5, 2, 3], "confidence": [0, 0.1, 0.2, 0.3, 1]}
        chosen = [name for name in names if self.chance(0.25 if name == "priority" else 0.6)]
        return tuple(tree.Attribute(n, float(self.random.choice(pools[n]))) for n in chosen)

    def literal(self, kind):
        return tree.Literal(self.random.choice(self.LITERALS[kind]))

    def values(self, kind):
        count = self.random.randint(1, min(4, len(self.LITERALS[kind])))
        return tuple(map(tree.Literal, self.random.sample(self.LITERALS[kind], count)))

    def input(self, kind):
        name = self.free.pop()
        self.names[kind].append(name)
        return self.declared(name, kind)

    def declared(self, name, kind, depth=0):
        if isinstance(kind, ListType):
            return self.declared(name, kind.item, depth + 1)
        if isinstance(kind, dict):
            return tree.Input(name, None, fields=tuple(kind), depth=depth)
        if self.chance(0.25):
            flags = self.flags(required=0.1, closed=0.15) + self.marks(kind)
            return tree.Input(name, None, self.values(kind), depth=depth, attributes=flags)
        flags = self.flags(required=0.05) + self.marks(kind)
        return tree.Input(name, tree.Word(kind.value), depth=depth, attributes=flags)

    def list_input(self):
        name, item = self.free.pop(), self.kind()
        if self.chance(0.5):
            kinds = {"price": Type.NUMBER, "a b": item, "c.d": self.kind()}
            kinds["tags"] = ListType(self.kind())
            item = {self.declared(n, k): k for n, k in kinds.items() if n < "d" or self.chance(0.8)}
        elif self.chance(0.2):
            item = ListType(item)
        self.listed(name, item)
        return self.declared(name, ListType(item)), ListType(item)

    def listed(self, name, item):
        if isinstance(item, Type):
            self.lists[item].append(name)
        else:
            self.nested.append((name, item))

    def marks(self, kind):
        """Of missing values. The texts among the wrong cells are then no longer wrong."""
        pool = [*self.LITERALS[kind], *(cell for cell in WRONG[kind] if isinstance(cell, str))]
        chosen = self.random.sample(pool, self.random.randint(1, 2)) if self.chance(0.1) else ()
        return tuple(tree.Attribute("missing", mark) for mark in chosen)

    def let(self):
        name, kind = self.free.pop(), self.kind()
        if self.nested and self.chance(0.2):
            source, item = self.random.choice(self.nested)
            expr = self.loop(tree.Name(source), item, tree.Variable, 2)
            self.listed(name, item)
        else:
            kind = ListType(kind) if self.chance(0.25) else kind
            expr = self.value(kind, 3)
            self.define(name, kind)
        return tree.Let(name, expr, attributes=self.flags(required=0.15))

    def define(self, name, kind):
        if isinstance(kind, ListType):
            self.listed(name, kind.item)
        else:
            self.names[kind].append(name)

    def any_type(self):
        return ListType(self.kind()) if self.has_lists and self.chance(0.25) else self.kind()

    def function(self):
        takes, gives = [self.any_type() for _ in range(self.random.randint(0, 2))], self.kind()
        parameters = tuple(map(tree.Name, ["p", "q"][: len(takes)]))
        self.scope = list(zip(parameters, takes, strict=True))
        function = tree.Function(f"f{len(self.functions)}", parameters, self.expr(gives, 2))
        self.scope = []
        self.functions.append((function.name, takes, gives))
        return function

    def formula(self):
        name, kind = self.free.pop(), self.any_type()
        expr = self.value(kind, 3)
        self.define(name, kind)
        return tree.formula(name, expr)

    def decision(self):
        strategy = strategies.STRATEGIES[self.random.choice(self.STRATEGIES)]
        kind = Type.NUMBER if strategy.needs_numbers else self.kind()
        values = self.values(kind) if not strategy.adds and self.chance(0.5) else ()
        is_free = not (values or strategy.needs_literals or strategy.needs_numbers)
        gives_lists = is_free and self.has_lists and self.chance(0.2)
        extras = {name: self.any_type() for name in ("why", "how much")}

        given = []

        def branch(literal):
            if values:
                result = self.random.choice(values)
            elif gives_lists:
                result = self.among(kind, 1)
            else:
                result = (
                    self.literal(kind)
                    if literal or self.chance(self.LITERAL)
                    else self.expr(kind, 1)
                )
            if given and not literal and self.chance(0.08):
                result = tree.Missing()
            given.append(result)  # The first gives the decision its type.
            chosen = [
                tree.Extra(n, self.value(k, 1))
                for n, k in extras.items()
                if self.chance(self.EXTRAS)
            ]
            return {"result": result, "extras": tuple(chosen)}

        def computed(attributes, allowed):
            if not (allowed and self.chance(0.2)):
                return attributes
            name = tree.Name(self.random.choice(self.names[Type.NUMBER]))
            others = (written for written in attributes if written.name != "confidence")
            return (*others, tree.Attribute("confidence", name))

        def block(strategy, literal, nested):
            may_compute = not (nested or strategy.weighted)
            literal = literal or strategy.needs_literals
            members = []
            for name in self.member_names():
                attributes = self.numbers("priority", "weight", "confidence") + self.flags(
                    locked=0.1
                )
                if not nested and self.chance(self.GROUPS):
                    by = self.random.choice(strategies.GROUP_STRATEGIES)
                    by = "best" if gives_lists and by == "vote" else by
                    inner = block(strategies.STRATEGIES[by], literal, True)
                    members.append(tree.Group(name, attributes=attributes, **inner))
                    continue
                condition, attributes = self.condition(), computed(attributes, may_compute)
                members.append(
                    tree.Rule(name, condition=condition, attributes=attributes, **branch(literal))
                )
            otherwise = None
            if self.chance(0.5):
                otherwise = tree.Branch(
                    "otherwise",
                    attributes=computed(self.numbers("confidence"), may_compute),
                    **branch(literal),
                )
                if literal and not nested and len(given) > 1 and self.chance(0.1):
                    otherwise = replace(otherwise, result=tree.Missing())
            return {
                "by": tree.Word(strategy.name),
                "members": tuple(members),
                "otherwise": otherwise,
            }

        decision = tree.Decision(self.free.pop(), values=values, **block(strategy, False, False))
        if strategy.adds and self.chance(0.4):
            ends = sorted(self.random.choice((-2.0, 0.0, 0.5, 1.0, 3.0, 12.25)) for _ in range(2))
            limits = [*map(tree.Attribute, ("min", "max"), ends)]
            decision = replace(
                decision, attributes=(*self.random.sample(limits, 1 + self.chance(0.5)),)
            )
        if any(decision.branches()):
            kind = ListType(kind) if gives_lists else kind
            self.define(decision.name, ListType(kind) if strategy.collects else kind)
        for name in decision.extra_names:
            if self.has_lists or not strategy.aggregates:
                kind = ListType(extras[name]) if strategy.aggregates else extras[name]
                self.define(f"{decision.name}.{name}", kind)
        return decision

    def member_names(self):
        return self.random.sample(["r1", "rule", "if", "a b", "r5"], self.random.randint(0, 5))

    def condition(self):
        return tree.Literal(True) if self.chance(0.2) else self.expr(Type.BOOL)

    def example(self, decision):
        givens = [tree.Given(f.name, self.given(k)) for f, k in self.inputs if self.chance(0.5)]
        rules = [tree.Name(tree.full_name(*pair)) for pair in decision.branches()]
        expected = tree.Expectation(
            decision.name, tree.Literal(None), self.random.choice([None, *rules])
        )
        return tree.Test(self.literal(Type.TEXT).value, tuple(givens), (expected,))

    def given(self, kind):
        if isinstance(kind, ListType):
            return tree.ListExample(self.some(lambda: self.given(kind.item), 0, 2))
        if isinstance(kind, dict):
            fields = (tree.Given(field.name, self.given(of)) for field, of in kind.items())
            return tree.RecordExample(tuple(fields))
        return self.literal(kind)

    def value(self, kind, depth):
        return (
            self.among(kind.item, depth) if isinstance(kind, ListType) else self.expr(kind, depth)
        )

    def in_scope(self, kind):
        return [node for node, of in self.scope if of == kind]

    def among(self, kind, depth=0):
        """A list of scalars."""
        named = [*map(tree.Name, self.lists[kind]), *self.in_scope(ListType(kind)) * 3]
        if not (self.has_lists and depth and self.chance(0.7)):
            is_named = named and self.chance(0.7)
            return self.random.choice(named) if is_named else tree.ListOf(self.values(kind))
        makers = [
            lambda: tree.list_of((self.expr(kind, depth - 1), *self.some(item, 0, 2))),
            lambda: self.conditional(ListType(kind), depth),
            lambda: tree.Call((self.among(kind, depth - 1), tree.ListExpr(())), "coalesce"),
        ]

        def item():
            return tree.Missing() if self.chance(0.2) else self.expr(kind, depth - 1)

        if kind is Type.TEXT and "split" in self.FUNCTIONS:
            makers.append(lambda: tree.Call((self.expr(kind, 0), self.expr(kind, 0)), "split"))
        if len({node.name for node, _ in self.scope} - {"p", "q"}) < 2:
            makers += [lambda: self.loop(*self.source(), lambda _: item(), depth)] * 5
        return self.random.choice(makers)()

    def source(self):
        """A list to loop over, and the type of its items."""
        inner = [(node, of.item) for node, of in self.scope if isinstance(of, ListType)]
        named = [(tree.Name(name), item) for name, item in self.nested] * 3
        named += [(tree.Name(name), kind) for kind in Type for name in self.lists[kind]]
        if self.chance(0.8) and named + inner:
            return self.random.choice(named + inner * 4)
        kind = self.kind()
        return self.among(kind, 1), kind

    def loop(self, source, item, result, depth):
        name, outer = self.random.choice(["i", "i", "an item"]), self.scope
        if any(node.name == name for node, _ in outer) and self.chance(0.8):
            name = "j"
        own = [(tree.Variable(name), item)]
        if isinstance(item, dict):
            own = [(tree.Variable(name, field.name), of) for field, of in item.items()]
        self.scope = [pair for pair in outer if pair[0].name != name] + own
        body = (result(name), *self.some(lambda: self.expr(Type.BOOL, depth - 1), 0, 1))
        self.scope = outer
        if type(body[0]) is tree.Missing:
            return self.loop(source, item, result, depth)
        return tree.Comprehension((source,), name, body)

    def conditional(self, kind, depth):
        parts = []
        for _ in range(self.random.randint(1, 2)):
            parts += [self.expr(Type.BOOL, depth - 1), self.value(kind, depth - 1)]
        default = tree.Missing() if self.chance(0.25) else self.value(kind, depth - 1)
        return tree.Conditional((*parts, default))

    def expr(self, kind, depth=3):
        if depth == 0 or self.chance(0.15):
            if self.in_scope(kind) and self.chance(0.8):
                return replace(self.random.choice(self.in_scope(kind)))
            named = self.chance(0.65)
            return tree.Name(self.random.choice(self.names[kind])) if named else self.literal(kind)

        def operands(kind, fewest, most=None):
            return self.some(lambda: self.expr(kind, depth - 1), fewest, most or fewest)

        def options(s):
            """What T may be, for a call that gives the kind."""
            among = [of for of in s.among or Type if of in self.KINDS]
            if any(isinstance(p, Type) and p not in self.KINDS for p in s.takes):
                return []
            if isinstance(s.gives, Generic):
                return [kind] * (kind in among)
            return among * (s.gives is kind)

        def call():
            rows = [(n, s) for n in self.FUNCTIONS for s in FUNCTIONS[n].signatures if options(s)]
            over_lists = [row for row in rows if isinstance(row[1].takes[0], Items)]
            if not self.has_lists:
                rows = [row for row in rows if row not in over_lists or row[0] == "length"]
            elif over_lists and self.chance(0.4):
                rows = over_lists
            name, s = self.random.choice(rows)
            generic = self.random.choice(options(s))
            count = len(s.takes) + self.random.randint(0, 2) * s.variadic
            made = tree.Call(tuple(argument(p, generic) for p in s.parameters(count)), name)
            if name in ("exp", "ln", "power"):  # Their last digit depends on the platform.
                capped = tree.Call((made, tree.Literal(1000.0)), "min")
                capped = tree.Call((capped, tree.Literal(-1000.0)), "max")
                return tree.Call((capped, tree.Literal(4.0)), "round")
            return made

        def argument(parameter, generic):
            if isinstance(parameter, Constant):
                return tree.Literal(self.random.choice(parameter.examples))
            if isinstance(parameter, Items):
                is_generic = isinstance(parameter.of, Generic)
                return self.among(generic if is_generic else parameter.of, depth)
            return self.expr(generic if isinstance(parameter, Generic) else parameter, depth - 1)

        def own_call():
            name, takes, _ = self.random.choice(own)
            return tree.Call(tuple(self.value(of, depth - 1) for of in takes), name)

        own = [function for function in self.functions if function[2] is kind]
        if own and self.chance(0.4):
            return own_call()
        if self.chance(0.08):
            return self.conditional(kind, depth)

        def chain(node, kind, fewest, most, operators):
            parts = operands(kind, fewest, most)
            return node(parts, tuple(self.random.choices(operators, k=len(parts) - 1)))

        other = self.kind()
        ordered = self.random.choice([Type.NUMBER, *(of for of in self.KINDS if of.ordered)])
        makers = {
            Type.BOOL: [
                lambda: tree.And(operands(kind, 2, 4)),
                lambda: tree.Or(operands(kind, 2, 3)),
                lambda: tree.Not(operands(kind, 1)),
                lambda: chain(tree.Compare, other, 2, 2, ["=", "!="]),
                lambda: chain(tree.Compare, ordered, 2, 3, ["<", "<="]),
                lambda: chain(tree.Compare, ordered, 2, 3, [">", ">="]),
                lambda: tree.In(
                    (*operands(other, 1), self.among(other, depth - 1)), self.chance(0.5)
                ),
                lambda: tree.IsMissing((self.value(self.any_type(), depth - 1),), self.chance(0.5)),
                *[call] * 3 * self.has_lists,
            ],
            Type.NUMBER: [
                call,
                call,
                lambda: chain(tree.Arithmetic, kind, 2, 3, "+-"),
                lambda: chain(tree.Arithmetic, kind, 2, 3, "*/"),
                lambda: chain(tree.Arithmetic, Type.DATE, 2, 2, "-"),
                lambda: tree.Negate((tree.Name(self.random.choice(self.names[kind])),)),
                call,
            ],
        }
        return self.random.choice([call, *makers.get(kind, [])])()


class LongGenerator(Generator):
    """Long blocks whose tests mostly set a name against literals, as learned rules do."""

    GROUPS, LITERAL, EXTRAS, LISTS = 0.03, 0.97, 0.02, 0.1

    def __init__(self, random):
        self.cuts = self.thresholds(random)
        self.odd = random.choice([0, 0.04, 0.3])
        self.prioritized = random.random() < 0.3
        super().__init__(random)

    def thresholds(self, random):
        """They lie evenly, or no scale fits them, or they differ by next to nothing."""
        even = [round(random.uniform(-5, 5), 1) for _ in range(80)]
        if random.random() < 0.3:
            return [*even, *self.LITERALS[Type.NUMBER], -sys.float_info.max]
        return [number * 5e-324 for number in range(-40, 40)] if random.random() < 0.2 else even

    def record(self):
        record = super().record()
        for field, kind in self.inputs:
            if kind is Type.NUMBER and self.chance(0.6):
                cut = self.random.choice(self.cuts)
                near = [math.nextafter(cut, side) for side in (-math.inf, math.inf)]
                record[field.name] = self.random.choice([cut, cut, *near, cut * 1.01, -0.0])
        return record

    def member_names(self):
        return [f"r{number}" for number in range(self.random.choice([3, 20, 70]))]

    def numbers(self, *names):
        return super().numbers(*(name for name in names if name != "priority" or self.prioritized))

    def condition(self):
        parts = self.some(self.part, 1, 4)
        return tree.And(parts) if len(parts) > 1 else parts[0]

    def part(self):
        if self.chance(self.odd):
            return self.expr(Type.BOOL, 2)
        choice = self.random.choice
        kind = Type.NUMBER if self.chance(0.5) else self.kind()
        name = tree.Name(choice(self.names[kind]))

        def literal():
            return tree.Literal(choice(self.cuts)) if kind is Type.NUMBER else self.literal(kind)

        def compare(*operators):
            return tree.Compare((name, literal())[:: choice([1, -1])], (choice(operators),))

        listed = tree.ListOf(self.some(literal, 1, 3))
        parts = [compare("=", "!="), tree.In((name, listed), self.chance(0.5))]
        parts.append(name if kind is Type.BOOL else tree.IsMissing((name,), self.chance(0.5)))
        if kind.ordered:
            ends = tuple(self.random.choices(choice([("<", "<="), (">", ">=")]), k=2))
            parts += [compare("<", "<=", ">", ">=")] * 5
            parts += [tree.Compare((literal(), name, literal()), ends)] * 2
        return tree.Not((choice(parts),)) if self.chance(0.1) else choice(parts)
