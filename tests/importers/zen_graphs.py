"""Builds ZEN graphs, by hand and at random."""

import json
import random

from ruleforge.importers import detect
from ruleforge.importers.to_ruleset import Request

OUTPUT = ("outputNode", {})
# Gives each input of the random graphs its type.
SAMPLE = {
    "x": 1,
    "y": 2.5,
    "s": "a",
    "t": "b",
    "p": True,
    "q": False,
    "tags": ["a"],
    "o": {"a": 1, "b": "a"},
    "items": [{"n": 1, "k": "a"}],
    "at": "2024-01-31T10:00:00Z",
    "to": "2024-02-29",
    "clock": "09:00",
}


def table(inputs, outputs, rows, **options):
    keys = [f"c{number}" for number in range(len(inputs) + len(outputs))]
    columns = [
        {"id": k, "name": f or "", "field": f} for k, f in zip(keys, inputs + outputs, strict=True)
    ]
    rules = [dict(zip([*keys, "_description"], row, strict=False)) for row in rows]
    content = {"inputs": columns[: len(inputs)], "outputs": columns[len(inputs) :], "rules": rules}
    return "decisionTableNode", {"hitPolicy": "first"} | content | options


def expressions(values, **options):
    entries = [{"id": key, "key": key, "value": value} for key, value in values.items()]
    return "expressionNode", {"expressions": entries} | options


def switch(*conditions, **options):
    statements = [{"id": str(n), "condition": text} for n, text in enumerate(conditions)]
    return "switchNode", {"statements": statements} | options


def graph(*nodes, edges=None, schema="", tests=({"input": SAMPLE},)):
    """Node 0 is the input. An edge is a source, a target and maybe the number of a statement."""
    nodes = [("inputNode", {"schema": schema and json.dumps(schema)}), *nodes]
    edges = edges or [(n, n + 1) for n in range(len(nodes) - 1)]
    ends = ("sourceId", "targetId", "sourceHandle")
    return {
        "nodes": [
            {"id": str(n), "name": f"n{n}", "type": kind, "content": content}
            for n, (kind, content) in enumerate(nodes)
        ],
        "edges": [
            {"id": str(n), **dict(zip(ends, map(str, edge), strict=False))}
            for n, edge in enumerate(edges)
        ],
        "tests": list(tests),
    }


def imported(document):
    data = document if isinstance(document, bytes) else json.dumps(document).encode()
    return detect.convert(Request("g.json", data, None, {}, False), None).rules


# By kind of value: the leaves, and forms in which a capital in braces is a part of that kind.
FORMS = {
    "N": (
        "x | y | o.a | 0 | 1 | 2 | 2.5 | -1",
        "({N} + {N}) | {N} - {N} | {N} * {N} | {N} / 2 | (1 / {N} ?? 7) * 0 | {N} % 2 | -({N})"
        " | {N} ^ 2 | ({N} ?? {N}) | ({B} ? {N} : {N}) | ({B} ? {N} : null) | abs({N})"
        " | round({N}) | round({N}, 1) | trunc({N}) | floor({N}) | ceil({N}) | min([{N}, {N}])"
        " | len({S}) | len(tags) | sum(map(items, #.n)) | max(map(items, #.n ?? 0))"
        " | count(tags, # == {S}) | len(filter(items, #.n > {N})) | number({B}) | avg([{N}, 1])"
        " | date(at) - date(to) | {D}.diff({D}, 'day') | {D}.diff({D}, 'month')"
        " | {D}.diff({D}, 'year') | {D}.weekday() | dayOfMonth(at) | time(clock)"
        " | dayOfWeek(date(at) + 90000) | startOf(at, 'month')"
        " | filter([{{u: {N}, v: {N}}}, {{u: 1, v: 2}}], #.u == 1)[0].v"
        " | sum(map(filter([{{u: {N}, v: 1}}, {{u: 1, v: 2}}], #.u == 1), #.v))"
        " | len(flatten([{B} ? [1, 2] : [], [3]])) | {D}.quarter() | {D}.tz('Asia/Tokyo').hour()"
        " | [5, 6][{N}] | ({{a: 1, b: {N}}})[{S}]"
        " | sum(map(map(items, {{v: #.n, w: {N}}}), #.v * #.w))",
    ),
    "S": (
        "s | t | o.b | 'a' | 'b' | '' | '1'",
        "({S} + {S}) | ({S} ?? {S}) | ({B} ? {S} : {S}) | upper({S}) | trim({S}) | string(x)"
        " | `${{s}}-${{p}}` | {D}.format('%Y-%m-%d') | type({N}) | string(x + 1)"
        " | string(floor(x))",
    ),
    "B": (
        "p | q | true | x > 1 | s == 'a' | x == null | y != null",
        "{N} < {N} | {N} >= {N} | {N} == {N} | {N} != {N} | {S} == {S} | {S} != {S} | not ({B})"
        " | ({B} and {B}) | ({B} or {B}) | {B} and {B} or {B} | ({B}) == ({B}) | ({B}) != true"
        " | (({B}) ?? false) | {N} in [1..2) | {N} not in (0..2] | {S} in ['a', 'b']"
        " | {S} in tags | {S} not in ['a', null] | contains(tags, {S}) | contains({S}, 'a')"
        " | bool({N}) | bool({S}) | startsWith({S}, {S}) | matches({S}, '^a+$')"
        " | some(tags, # == 'a') | isNumeric({S}) | all(tags, # != {S})"
        " | none(items, #.k in ['a', 'b']) | one(items as i, i.k == {S}) | some(items, #.n > 1)"
        " | all(items, #.n > 0) | ({B} ? {B} : {B}) | {N} == 'a' | {D} < {D} | {D} >= {D}"
        " | {D} == {D} | {D}.isBefore({D}) | {D}.isSame({D}, 'month')"
        " | time(clock) <= time('09:30') | {D}.isValid() | date(at) > date('2024-01-31')"
        " | len({S}) > 0",
    ),
    "D": (
        "d(at) | d(to) | d('2024-02-29')",
        "{D}.add(1, 'month') | {D}.sub('2d') | {D}.add(1, 'y') | {D}.startOf('week')"
        " | {D}.startOf('year')",
    ),
    "U": (
        "1 | 1, 2 | > 1 | <= 2.5 | null | != 1 | != null | [1..2] | [0, 2] | not in [1, 2] | $",
        "> {N} and < {N} | < {N}, null | null, > {N} | {N} | $ * 2 > {N} or == 1 | 1, 2 and > 1",
    ),
}


class Generator:
    def __init__(self, seed):
        self.rng = random.Random(seed)

    def code(self, kind, depth=2):
        leaves, forms = FORMS[kind]
        form = self.rng.choice((forms if self.rng.random() < 0.5 * depth else leaves).split(" | "))
        return form.format_map(_Parts(self, depth - 1))

    def record(self, nulls=True):
        def some(choices):
            picked = {
                key: self.rng.choice([None, *values, *values]) for key, values in choices.items()
            }
            return {
                k: v
                for k, v in picked.items()
                if v is not None or (nulls and self.rng.random() < 0.5)
            }

        numbers, texts = [0, 1, 2, 2.5, -3], ["a", "b", "", "1", " aa"]
        days = [
            "2024-01-31T10:00:00Z",
            "2024-02-29",
            "2023-02-28",
            "2024-01-31",
            "2025-03-30T23:00:00Z",
        ]
        items = [some({"n": numbers, "k": texts}) for _ in range(self.rng.randrange(3))]
        return some(
            dict.fromkeys("xy", numbers)
            | dict.fromkeys("st", texts)
            | dict.fromkeys("pq", (True, False))
            | {
                "tags": [[], ["a"], ["b", None, "a"], [None]],
                "items": [items],
                "at": days,
                "to": days,
            }
            | {"clock": ["09:30", "09:30:01", "23:59"]}
            | {"o": [some({"a": numbers, "b": texts})]}
        )

    def formula(self):
        """One expression, both as a value and where an error skips a row."""
        value, test = self.code(self.rng.choice("NSB")), self.code("B", 3)
        rows = [[test, "", "1", ""], ["", self.code("U"), "2", ""], ["", "", "3", value]]
        nodes = [table([None, "x"], ["row", "value"], rows, hitPolicy="collect")]
        return graph(*self.rng.choice([nodes, nodes, [expressions({"value": value})]]))

    def node(self):
        rng = self.rng
        names = rng.sample(["x", "u", "v", "o.a", "r.a", "r.b"], 2)
        options = {"passThrough": rng.random() < 0.7}
        options |= rng.choice([{}] * 5 + [{"outputPath": "w"}, {"inputField": "o"}])

        def value():
            return rng.choice(
                ["1", "2", "3", "null", "x", "u", "r.a ?? 4", "(v ?? 0) + 1", "a", "w.u"]
            )

        if rng.random() < 0.4:
            return expressions({name: value() for name in names}, **options)
        if rng.random() < 0.15:
            loop = {"executionMode": "loop", "inputField": "items", "outputPath": "each"}
            rows = [["> 1", "n * 2", ""], ["null", "0", "k"]]
            loop |= {"hitPolicy": rng.choice(["first", "collect"])}
            return table(["n"], ["n", "m"], rows, **options | loop)
        if rng.random() < 0.15:
            options |= {"hitPolicy": "collect", "outputPath": "hits"}
        rows = [
            [
                rng.choice(["", "1", "> 1", "null", "!= 2"]),
                *(rng.choice(["", value(), value()]) for _ in names),
            ]
            for _ in range(rng.randint(1, 3))
        ]
        return table([rng.choice(["x", "y", "u", "r.b"])], names, rows, **options)

    def flow(self):
        """Nodes of each kind, which branch and join."""
        rng, nodes, edges = self.rng, [], []
        for number in range(1, rng.randint(2, 7)):
            for source in rng.sample(range(number), min(number, rng.choice([1, 1, 2]))):
                is_switch = source and nodes[source - 1][0] == "switchNode"
                edges.append((source, number, *[rng.randrange(3)] * bool(is_switch)))
            tests = [rng.choice(["x > 1", "p", "u == null", "s != 'a'"]) for _ in range(3)]
            policy = rng.choice(["first", "first", "collect"])
            fork = switch(*tests[:2], rng.choice(["", tests[2]]), hitPolicy=policy)
            nodes.append(fork if rng.random() < 0.25 else self.node())
        if rng.random() < 0.3:
            ends = set(range(len(nodes) + 1)) - {edge[0] for edge in edges}
            edges += [
                (end, len(nodes) + 1, *[0] * (nodes[end - 1][0] == "switchNode")) for end in ends
            ]
            nodes.append(OUTPUT)
        rng.shuffle(edges)
        return graph(*nodes, edges=edges)


class _Parts:
    def __init__(self, generator, depth):
        self.generator, self.depth = generator, depth

    def __getitem__(self, kind):
        return self.generator.code(kind, self.depth)
