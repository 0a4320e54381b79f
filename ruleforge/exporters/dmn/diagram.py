"""Lays out the decision requirements diagram in rows, with the inputs at the bottom."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element, SubElement

_WIDTH, _HEIGHT, _STEP_X, _STEP_Y, _MARGIN = 180, 80, 220, 160, 100


def requirement_id(element: str, required: str) -> str:
    return f"{element}_needs_{required}"


def diagram(requirements: Mapping[str, Sequence[str]]) -> Element:
    """`requirements` has the id of each element, after those that it requires."""
    levels: dict[str, int] = {}
    rows = defaultdict(list)
    for key, required in requirements.items():
        levels[key] = 1 + max((levels[other] for other in required), default=-1)
        rows[levels[key]].append(key)
    widest, corners = max(map(len, rows.values())), dict[str, tuple[int, int]]()
    for level, row in rows.items():
        left, top = _MARGIN + (widest - len(row)) * _STEP_X // 2, (len(rows) - 1 - level) * _STEP_Y
        corners |= {key: (left + place * _STEP_X, _MARGIN + top) for place, key in enumerate(row)}
    root = Element("dmndi:DMNDI")
    drawing = SubElement(root, "dmndi:DMNDiagram", id="diagram")
    for key, (x, y) in corners.items():
        shape = SubElement(drawing, "dmndi:DMNShape", id=f"{key}_shape", dmnElementRef=key)
        SubElement(shape, "dc:Bounds", x=str(x), y=str(y), width=str(_WIDTH), height=str(_HEIGHT))
    for key, required in requirements.items():
        for other in required:
            link = requirement_id(key, other)
            edge = SubElement(drawing, "dmndi:DMNEdge", id=f"{link}_edge", dmnElementRef=link)
            for (x, y), down in ((corners[other], 0), (corners[key], _HEIGHT)):
                SubElement(edge, "di:waypoint", x=str(x + _WIDTH // 2), y=str(y + down))
    return root
