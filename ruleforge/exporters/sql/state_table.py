"""Matches a pattern in Spark by a table of states, where Java's backtracking could take long.

The table is the engine's own automaton, made deterministic by the subset construction.
"""

from itertools import groupby

from ruleforge.exporters import regexes
from ruleforge.exporters.sql.builder import Builder, Term
from ruleforge.language.automaton import Automaton
from ruleforge.language.patterns import LAST_CODE_POINT, WORD, Anchor, Characters

# The engine's automaton forgets its sets after more steps than this.
_MOST_CELLS = 4000
_FOUND = -1

_SEARCH = """\
REDUCE(SPLIT(_0, ''), 0, (state, letter) -> CASE WHEN state = {found} OR letter = '' THEN state
  ELSE ARRAY(
    {rows}
  )[state * {width} + {column}] END,
  state -> state IN ({accepting}))"""


def search(sql: Builder, text: Term, pattern: str) -> Term | None:
    """Return the test for the pattern in the text, or None if the table would be too large."""
    parsed = regexes.simplified(pattern)
    parts = list(regexes.within(parsed))
    classes = [part.ranges for part in parts if isinstance(part, Characters)]
    classes += [WORD] * (Anchor("b") in parts or Anchor("B") in parts)
    edges = {0, *(edge for ranges in classes for low, high in ranges for edge in (low, high + 1))}
    # Each stretch of code points, by its first, with the classes that hold it.
    stretches = {
        start: tuple(any(low <= start <= high for low, high in ranges) for ranges in classes)
        for start in sorted(edges - {LAST_CODE_POINT + 1})
    }
    letters = {kind: chr(start) for start, kind in stretches.items()}
    sets = [Automaton(parsed).first]
    places, rows, accepting = {id(True): _FOUND, id(sets[0]): 0}, [], [_FOUND]
    for place, current in enumerate(sets):  # It grows on the way.
        if len(sets) * (len(letters) + 1) > _MOST_CELLS:
            return None
        following = [current[letter] for letter in letters.values()]
        for reached in following:
            if id(reached) not in places and not isinstance(reached, bool):
                places[id(reached)] = len(sets)
                sets.append(reached)
        rows.append(", ".join(str(places[id(reached)]) for reached in following))
        accepting += [place] * (current[""] is True)
    runs = [(next(starts), kind) for kind, starts in groupby(stretches, stretches.__getitem__)]
    columns = {kind: column for column, kind in enumerate(letters)}
    tests = (f"WHEN ASCII(letter) >= {start} THEN {columns[kind]}" for start, kind in runs[::-1])
    template = _SEARCH.format(
        found=_FOUND,
        rows=",\n    ".join(rows),
        width=len(letters),
        column="\n    ".join(["CASE", *tests, "END"]),
        accepting=", ".join(map(str, accepting)),
    )
    return sql.fill_scoped(template, sql.operand(text))
