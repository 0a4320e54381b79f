"""Reads a graph's JSON, checks its form, and orders its nodes as ZEN visits them."""

import json
import re
from dataclasses import dataclass, field
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar

from ruleforge.importers.zen.refusal import Refusal, at, quoted

T = TypeVar("T")

INPUT, OUTPUT, SWITCH = "inputNode", "outputNode", "switchNode"
TABLE, EXPRESSION = "decisionTableNode", "expressionNode"
_REFUSED = {
    "functionNode": "JavaScript cannot be imported",
    "decisionNode": "a call of another graph cannot be imported; copy its nodes into this one",
    "customNode": "a custom node cannot be imported",
}
_NOUNS = {str: "text", list: "a list", dict: "an object", bool: "true or false"}
_MOST_NODES = 1000


@dataclass(eq=False)
class Node:
    name: str
    kind: str
    content: dict[str, Any]
    # In the order of the file's edges, each with the id of the switch's statement that it leaves.
    sources: list[tuple["Node", str]] = field(default_factory=list, repr=False)
    targets: list[tuple["Node", str]] = field(default_factory=list, repr=False)

    @property
    def place(self) -> str:
        return f"node {quoted(self.name)}"


@dataclass(frozen=True)
class Graph:
    # Those that the input leads to, each after its sources.
    nodes: list[Node]
    # Those that lead nowhere, in the order of the file.
    ends: list[Node]
    unreached: list[Node]
    schema: Any
    tests: list[dict[str, Any]]
    words: frozenset[str]


def get(holder: dict[str, Any], key: str, kind: type[T]) -> T:
    """Return a member of this JSON type, or an empty one if it is absent or null."""
    value = holder.get(key)
    if value is not None and not isinstance(value, kind):
        raise Refusal(f"{quoted(key)} must be {_NOUNS[kind]}")
    return kind() if value is None else value


def objects(holder: dict[str, Any], key: str) -> list[dict[str, Any]]:
    items = get(holder, key, list)
    if not all(isinstance(item, dict) for item in items):
        raise Refusal(f"{quoted(key)} must be a list of objects")
    return items


def _load(text: bytes | str) -> Any:
    try:
        document = json.loads(text)
        if b"\\u0000" in json.dumps(document, ensure_ascii=False, allow_nan=False).encode():
            raise Refusal("the JSON has a NUL character in its text")
    except json.JSONDecodeError as error:
        raise Refusal(f"line {error.lineno}: this is not JSON: {error.msg}") from None
    except RecursionError:
        raise Refusal("the JSON is nested too deeply") from None
    except UnicodeError:
        raise Refusal("the JSON has a broken character; save it as UTF-8") from None
    except ValueError:
        raise Refusal("the JSON has NaN, Infinity or a number that is too large") from None
    return document


def read(data: bytes) -> Graph:
    document = _load(data)
    if not isinstance(document, dict) or "nodes" not in document:
        raise Refusal('this JSON is not a ZEN graph, since it has no "nodes"')
    nodes = _linked(document)
    starts = [node for node in nodes if node.kind == INPUT]
    if len(starts) != 1:
        raise Refusal(f"a graph needs one input node, and this has {len(starts)}")
    try:
        TopologicalSorter({node: [s for s, _ in node.sources] for node in nodes}).prepare()
    except CycleError as error:
        raise Refusal(f"{error.args[1][0].place} is in a cycle") from None
    ordered = _ordered(starts[0])
    for node in ordered:
        if node.kind not in (INPUT, OUTPUT, SWITCH, TABLE, EXPRESSION):
            reason = _REFUSED.get(node.kind, f"the type {quoted(node.kind)} is unknown")
            raise Refusal(f"{node.place}: {reason}")
    with at(f"the schema of {starts[0].place}"):
        schema = starts[0].content.get("schema")
        schema = _load(schema) if isinstance(schema, str) and schema.strip() else schema
    parts = [{**n.content, "schema": None} for n in ordered]
    return Graph(
        ordered,
        [node for node in nodes if node in ordered and not node.targets],
        [node for node in nodes if node not in ordered],
        schema,
        objects(document, "tests"),
        frozenset(re.findall(r"(?<![\w.])(?<!as )[A-Za-z_$]\w*", _code(parts))),
    )


def _code(part: Any) -> str:
    """Return all the text in some JSON but that of labels."""
    if isinstance(part, dict):
        part = [value for key, value in part.items() if key not in ("name", "_description")]
    return " ".join(map(_code, part)) if isinstance(part, list) else str(part).replace("$.", " ")


def _linked(document: dict[str, Any]) -> list[Node]:
    nodes: dict[str, Node] = {}
    for number, entry in enumerate(objects(document, "nodes"), 1):
        if number > _MOST_NODES:
            raise Refusal(f"the graph has more than {_MOST_NODES:,} nodes")
        with at(f"node {number}"):
            key, kind = get(entry, "id", str), get(entry, "type", str)
            content = {} if kind in _REFUSED else get(entry, "content", dict)
            if key in nodes:
                raise Refusal(f"an earlier node has the id {quoted(key)} too")
            nodes[key] = Node(get(entry, "name", str) or key, kind, content)
    for number, edge in enumerate(objects(document, "edges"), 1):
        with at(f"edge {number}"):
            keys = [get(edge, end, str) for end in ("sourceId", "targetId")]
            if unknown := [key for key in keys if key not in nodes]:
                raise Refusal(f"no node has the id {quoted(unknown[0])}")
            source, target, handle = nodes[keys[0]], nodes[keys[1]], get(edge, "sourceHandle", str)
            if number > 5 * _MOST_NODES:
                raise Refusal(f"the graph has more than {5 * _MOST_NODES:,} edges")
            source.targets.append((target, handle))
            target.sources.append((source, handle))
    return list(nodes.values())


def _ordered(start: Node) -> list[Node]:
    """Return the nodes depth first, along the earliest edge, and each after all its sources."""
    done: dict[Node, None] = {}
    stack = [start]
    while stack:
        node = stack.pop()
        if node in done:
            continue
        if needed := [source for source, _ in reversed(node.sources) if source not in done]:
            stack += [node, *needed]
        else:
            done[node] = None
            stack += (target for target, _ in reversed(node.targets))
    return list(done)
