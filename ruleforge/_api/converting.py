"""Data and models in, and rules out."""

from __future__ import annotations

import os
import warnings
from collections.abc import Hashable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ruleforge._api.arguments import TARGET, as_ruleset
from ruleforge.dependencies import needs_dependencies
from ruleforge.errors import UsageError
from ruleforge.language.spelling import suggest
from ruleforge.ruleset import Ruleset

if TYPE_CHECKING:
    import pandas as pd


def read_table(
    path: str | os.PathLike[str],
    rules: Ruleset | None = None,
    *,
    target: str | None = None,
    decision: str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Read a data file as the commands do. What they would note or warn of is a UserWarning.

    Without `rules`, types are inferred as for learning. With them, the frame has their inputs,
    by the declared names and types, and any labels. `target` names the column of labels.

    `options` are the commands' flags: `format`, `sep`, `quotes`, `encoding`, `sheet`, `skip`,
    `header`, `decimal`, `date_format`, `missing` as in `learn`, and `types` like {"zip": "text"}.
    """
    with needs_dependencies("read_table"):  # A decorator would take the blame for its warnings.
        from pandas.api.types import infer_dtype

    from ruleforge.data.declarations import from_keywords
    from ruleforge.data.open_table import open_table
    from ruleforge.data.training import read_training

    if rules is not None:
        from ruleforge.evaluation.labelled import read_inputs, wanted_columns

        wanted = wanted_columns(as_ruleset(rules), target)
    elif decision is not None:
        raise UsageError("decision needs rules, whose inputs it chooses")
    else:
        wanted = [target] if target else []
    notes: list[str] = []
    with open_table(path, from_keywords(options), wanted, notes.append) as table:
        if rules is None:
            read = read_training(table, target or table.target)
            frame, doubts = read.frame, [*read.notes, *read.warnings]
            if read.weights:
                notes.append(f"To weight the rows as the file does, give weights={read.weights!r}.")
        else:
            frame, doubts = read_inputs(table, rules, target, decision)
    for note in (*notes, *doubts):
        warnings.warn(note, stacklevel=2)
    # Among objects, `~` would turn True into -2.
    firsts = frame.head(1).to_dict("list")
    maybe = (name for name, first in firsts.items() if not any(type(c) is str for c in first))
    bools = {name: "boolean" for name in maybe if infer_dtype(frame[name]) == "boolean"}
    return frame.astype(bools).reset_index(drop=True)


@needs_dependencies("import_model")
def import_model(
    path: str | os.PathLike[str],
    kind: str | None = None,
    *,
    target: str | None = None,
    levels: Mapping[str, Sequence[str]] | None = None,
    exact: bool = False,
    outputs: str | Sequence[str] = (),
    by: str | None = None,
    into: Ruleset | None = None,
    force: bool = False,
    **options: Any,
) -> Ruleset:
    """Read a decision table, DMN, a ZEN graph, a PMML RuleSetModel, or what C5.0 or JRip printed.

    `kind` is "csv", "xlsx", "dmn", "zen", "pmml", "c50" or "jrip", or follows from the file.
    `target` names the decision. `levels` lists a text input's values in order, which a printout
    leaves out. `exact` writes out the arithmetic of a boosted C5.0 model. Raises DataError, naming
    the line, for what cannot be imported. The comment that opens the ruleset holds any warnings.

    For a table, `outputs` names the columns of results and `by` the strategy. `options` are
    `sheet`, `skip`, `sep`, `encoding`, `decimal`, `date_format` and `types`, as in `read_table`.
    With `into`, it returns those rules with the table in place of its decision, and writes
    nothing. If that would lose edits it raises UsageError, unless `force` is given. What it had
    to assume is then a UserWarning.
    """
    from ruleforge.data.declarations import from_keywords
    from ruleforge.data.read_options import TABLE_FLAGS
    from ruleforge.importers import detect
    from ruleforge.importers.to_ruleset import Request, TableOptions

    for name in options.keys() - {*TABLE_FLAGS}:
        raise UsageError(f"there is no option {name}; {suggest(name, TABLE_FLAGS)}")
    outputs = (outputs,) if isinstance(outputs, str) else tuple(outputs)
    into = None if into is None else as_ruleset(into)
    table = TableOptions(outputs, by, into, force, from_keywords(options))
    request = Request(os.fspath(path), Path(path).read_bytes(), target, levels or {}, exact, table)
    imported = detect.convert(request, kind)
    for note in () if imported.has_header else (*imported.notes, *imported.warnings):
        warnings.warn(note, stacklevel=3)
    return imported.rules


@needs_dependencies("from_sklearn")
def from_sklearn(
    model: Any, *, target: str = TARGET, feature_names: Iterable[Hashable] | None = None
) -> Ruleset:
    """Convert a fitted scikit-learn decision tree to rules, one for each leaf.

    The inputs are named by `feature_names`, or by the columns it was fitted on, or x0, x1, ...
    """
    from ruleforge.importers import sklearn_tree, to_ruleset

    return to_ruleset.write(sklearn_tree.read(model, target, feature_names), type(model).__name__)


def export(
    rules: Ruleset,
    to: str,
    *,
    dialect: str | None = None,
    table: str | None = None,
    predicted: bool = False,
    decision: str | None = None,
) -> Any:
    """Return the ruleset as "sql", "python", "javascript", "pmml", "dmn", "json" or "yaml".

    "typescript" gives the declarations of the JavaScript module. "csv" gives decision tables that
    `import_model` reads back, and so does "xlsx", which alone returns bytes and not text.

    SQL selects from `table`, in the dialect "duckdb", "sqlite", "postgres" or "spark". `predicted`
    calls its column of values NAME_predicted, for a table that has a column NAME. Raises
    ExportError, naming the construct, if the target cannot give the engine's answers.
    """
    from ruleforge.exporters import registry

    return registry.export(
        as_ruleset(rules), to, decision, dialect=dialect, table=table, predicted=predicted
    )
