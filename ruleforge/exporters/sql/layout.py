"""Sets out the query: steps that each add columns, and a SELECT that leaves those out again."""

import textwrap
from collections.abc import Collection, Iterable, Mapping, Sequence

from ruleforge.exporters.registry import Request
from ruleforge.exporters.sql.builder import BREAK, PREFIX, Term, indent, needed_by
from ruleforge.exporters.sql.dialects import Dialect
from ruleforge.exporters.sql.expressions import Translator

# The alias of the table. SQLite would take a bare "name" that is no column for text.
ROW = "t"

Step = dict[str, Term]


def query(translator: Translator, table: str, outputs: Step, request: Request) -> str:
    dialect, steps = translator.dialect, _steps(translator.sql.columns, outputs.values())
    for count, most, what in (
        (len(steps), dialect.most_steps, "steps that each need the one before"),
        (sum(map(len, steps)), dialect.most_values, "values on the way to the outcome"),
    ):
        if count > most:
            decision = translator.program.decisions[request.targets[-1]]
            raise translator.refuse(decision, f"{count:,} {what}", f"the limit is {most:,}")
    named = {dialect.identifier(name): term for name, term in outputs.items()}
    source = f"FROM {table} AS {ROW}"
    # Of two columns with one name, DuckDB and SQLite would give an outer query the table's, without
    # a word. The others raise an error.
    if dialect.name == "duckdb":
        lines = _chained(steps, named, source, _renamed(dialect, outputs))
    else:
        lines = _LAYOUTS[dialect.name](steps, named, source) if steps else _plain(named, source)
    if dialect.name == "sqlite":
        lines += _names_are_free(table, named)
    lines.append(f"/* Exported by ruleforge from the ruleset {request.rules.content_hash} */")
    return BREAK.join(lines).replace(BREAK, "\n") + "\n"


def _steps(columns: Mapping[str, Term], outputs: Iterable[Term]) -> list[Step]:
    """The columns that the outputs need, each in the first step after all that it reads."""
    steps: list[Step] = []
    places: dict[str, int] = {}
    for name in needed_by(outputs, columns):
        place = max((places[read] + 1 for read in columns[name].reads), default=0)
        if place == len(steps):
            steps.append({})
        places[name], steps[place][name] = place, columns[name]
    return steps


def _renamed(dialect: Dialect, outputs: Collection[str]) -> str:
    """Return a RENAME of columns that the outputs would shadow. DuckDB ignores absent ones."""
    taken, pairs = {name.lower() for name in outputs}, []
    for name in outputs:
        new = f"{name}_original"
        while new.lower() in taken:
            new += "_"
        pairs.append(f"{dialect.identifier(name)} AS {dialect.identifier(new)}")
    return " RENAME " + _enclosed(f",{BREAK}".join(pairs))


def _names_are_free(table: str, names: Iterable[str]) -> list[str]:
    """Return a WHERE that fails as ambiguous if the table has a column of an output's name."""
    ours = ", ".join(f"0 AS {name}" for name in names)
    probe = _enclosed(f"SELECT {', '.join(names)}", f"FROM {table}, (SELECT {ours})", "LIMIT 0")
    note = "/* Ambiguous: the table has that name too. Export with --predicted, or use a view. */"
    return [note, f"WHERE NOT EXISTS {probe}"]


def _select(kept: str, columns: Step) -> str:
    items = [kept] * bool(kept) + [f"{term.text} AS {name}" for name, term in columns.items()]
    return indent(f"SELECT{BREAK}" + f",{BREAK}".join(items))


def _enclosed(*lines: str) -> str:
    return indent(BREAK.join(["(", *lines])) + f"{BREAK})"


def _with(bodies: Sequence[str]) -> str:
    return "WITH " + ", ".join(f"{_title(n)} AS {body}" for n, body in enumerate(bodies))


def _title(place: int) -> str:
    return f"{PREFIX}step{place + 1}"


def _plain(outputs: Step, source: str) -> list[str]:
    return [_select(f"{ROW}.*", outputs), source]


def _names(steps: Sequence[Step]) -> str:
    return _enclosed(*textwrap.wrap(", ".join(name for step in steps for name in step), 90))


# To push a filter or a total on an outcome down to the table, DuckDB and Spark would paste each
# step into the next, which takes minutes for a vote. A list of one item, unpacked, stops them,
# and still lets a filter on the table's own columns through.
def _chained(steps: Sequence[Step], outputs: Step, source: str, renamed: str) -> list[str]:
    if not steps:
        return [_select(f"{ROW}.*{renamed}", outputs), source]
    sources = [source, *(f"FROM {_title(place)}" for place in range(len(steps)))]
    bodies = [_enclosed(_select("*", step), sources[n]) for n, step in enumerate(steps)]
    fenced = {name: Term(f"UNNEST([{term.text}])") for name, term in outputs.items()}
    return [_with(bodies), _select(f"* EXCLUDE {_names(steps)}{renamed}", fenced), sources[-1]]


def _nested(steps: Sequence[Step], outputs: Step, source: str) -> list[str]:
    """Spark plans this in half the time that it takes for WITH."""
    for place, step in enumerate(steps):
        source = f"FROM {_enclosed(_select('*', step), source)} AS {_title(place)}"
    row = _enclosed(f",{BREAK}".join(term.text for term in outputs.values()))
    fenced = {f"({', '.join(outputs)})": Term(f"INLINE(ARRAY(STRUCT{row}))")}
    return [_select(f"* EXCEPT {_names(steps)}", fenced), source]


def _for_one_row(steps: Sequence[Step]) -> str:
    """OFFSET 0 keeps PostgreSQL and SQLite from pasting a column's expression into each use."""
    parts = [[_select("", steps[0])]]
    parts += [[_select("*", step), f"FROM {_title(n)}"] for n, step in enumerate(steps[1:])]
    return _with([_enclosed(*lines, "LIMIT 1 OFFSET 0") for lines in parts])


def _lateral(steps: Sequence[Step], outputs: Step, source: str) -> list[str]:
    row = _enclosed(_for_one_row(steps), f"SELECT * FROM {_title(len(steps) - 1)}")
    return [*_plain(outputs, source), f"CROSS JOIN LATERAL {row} AS {PREFIX}steps"]


def _correlated(steps: Sequence[Step], outputs: Step, source: str) -> list[str]:
    """SQLite has neither LATERAL nor EXCLUDE, but its steps see the row where they are used."""
    places = {name: place for place, step in enumerate(steps) for name in step}

    def fetched(term: Term) -> Term:
        last = max((places[name] for name in term.reads), default=None)
        return term if last is None else Term(f"(SELECT {term.text} FROM {_title(last)})")

    fetching = {name: fetched(term) for name, term in outputs.items()}
    return [_for_one_row(steps), *_plain(fetching, source)]


_LAYOUTS = {"sqlite": _correlated, "postgres": _lateral, "spark": _nested}
