"""The public Ruleset. Only its methods for tables import NumPy and pandas."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Literal, NoReturn

from ruleforge import serialization
from ruleforge.data.files import write_whole
from ruleforge.dependencies import needs_dependencies
from ruleforge.engine.explain import Explanation, explain
from ruleforge.engine.fields import Record
from ruleforge.engine.input_listing import Input, list_inputs
from ruleforge.engine.outcome import Outcome
from ruleforge.engine.record.compiler import Decider, compile_decisions
from ruleforge.errors import UsageError
from ruleforge.language import includes, source
from ruleforge.language.checker import load_program
from ruleforge.language.diagnostics import Source
from ruleforge.language.program import Program
from ruleforge.language.spelling import counted, listing, spell_name, suggest
from ruleforge.language.vocabulary import MAX_BYTES

if TYPE_CHECKING:
    import pandas as pd

_ALL = object()


class Ruleset:
    """A ruleset that has passed every check. Get one from `load`, `loads` or `learn`.

    It is immutable, safe to share among threads, and pickles as its text.
    """

    __slots__ = ("__weakref__", "_deciders", "_hashes", "_loaded", "_text")
    _text: str
    # Empty until the hash is first asked for.
    _hashes: list[str]
    # Empty until a learned text is first needed as rules. Threads that race all use the first.
    _loaded: list[Program]
    # Compiled on first use, by the name asked for, or by _ALL. Threads that race
    # compile the same function twice, which is harmless.
    _deciders: dict[object, Decider]

    def __init__(self, program: Program, /) -> None:
        if not isinstance(program, Program):
            raise TypeError("get a Ruleset from ruleforge.load, loads or learn")
        self._start(program.source.text, [program])

    def _start(self, text: str, loaded: list[Program]) -> None:
        object.__setattr__(self, "_text", text)
        object.__setattr__(self, "_loaded", loaded)
        object.__setattr__(self, "_deciders", {})
        object.__setattr__(self, "_hashes", [])

    @property
    def _program(self) -> Program:
        if not self._loaded:
            self._loaded.append(load_program(Source(self._text)))
        return self._loaded[0]

    @property
    def decisions(self) -> tuple[str, ...]:
        """The names of the decisions, in file order."""
        return tuple(self._program.decisions)

    @property
    def inputs(self) -> tuple[Input, ...]:
        """Each input's name, type and attributes, in file order."""
        return list_inputs(self._program)

    @property
    def content_hash(self) -> str:
        """The SHA-256 of the text in UTF-8, in hexadecimal, for audit logs."""
        if not self._hashes:
            import hashlib

            self._hashes.append(hashlib.sha256(self._text.encode()).hexdigest())
        return self._hashes[0]

    def decide(self, record: Record, decision: str | None = None) -> Outcome:
        """Decide one record. No name is needed if just one decision is read by no other."""
        decider = self._deciders.get(decision)
        if decider is None:
            decider = compile_decisions(self._program, self._one(decision))
            self._deciders[decision] = decider
        return decider(record)  # type: ignore[no-any-return]

    def decide_all(self, record: Record) -> dict[str, Outcome]:
        """The outcome of every decision, by name."""
        decider = self._deciders.get(_ALL)
        if decider is None:
            decider = self._deciders[_ALL] = compile_decisions(self._program, self.decisions)
        return decider(record)  # type: ignore[no-any-return]

    def explain(
        self, record: Record, decision: str | None = None, *, counterfactual: bool = True
    ) -> Explanation:
        """Why each rule did or did not decide the record, and what would change the outcome.

        The search for that change takes up to half a second for a decision, and a second in all.
        """
        decide = self.decide if counterfactual else None
        return explain(self._program, record, self._targets(decision), decide)

    @needs_dependencies("apply")
    def apply(
        self,
        frame: Any,
        decision: str | None = None,
        *,
        errors: Literal["raise", "record"] = "raise",
    ) -> Any:
        """Decide every row of a pandas, polars, Dask or Spark frame, or of a list of records.

        The result is a frame of the same kind, which is lazy if that one is, and a pandas frame
        for a list. It has the frame's index, or for Spark its columns, and for each decision the
        columns NAME, NAME_rule, NAME_confidence and NAME_<extra>. The first bad row raises,
        unless `errors="record"` asks for its message in a column `error`.
        """
        from ruleforge.frames.dispatch import decide
        from ruleforge.frames.partitions import Job

        if errors not in ("raise", "record"):
            raise UsageError(f'errors must be "raise" or "record", not {errors!r}')
        return decide(Job(self._program, self._targets(decision), errors == "record"), frame)

    @needs_dependencies("probabilities")
    def probabilities(self, frame: Any, decision: str | None = None) -> Any:
        """A column for each value that the decision declares, in a frame as `apply` gives."""
        from ruleforge.frames.dispatch import decide
        from ruleforge.frames.partitions import Job

        return decide(Job(self._program, (self._one(decision),), probabilities=True), frame)

    @needs_dependencies("reasons")
    def reasons(
        self, frame: Any, decision: str | None = None, *, top: int = 3, lowest: bool = False
    ) -> pd.DataFrame:
        """Return, for each row, the `top` inputs or written reasons that add most to a `sum`.

        The columns are reason_1, reason_1_points, reason_2 and so on. With `lowest`, they are
        those that hold it down most.
        """
        from ruleforge.engine.reason_codes import scored_by
        from ruleforge.engine.table import frames, reason_codes
        from ruleforge.frames.dispatch import to_pandas

        program = self._program
        targets = [scored_by(program, self._targets(decision)).name]
        rows = to_pandas(frame, program.input_names(targets), program.field_names)
        return reason_codes.reasons(frames.Run(program, rows, targets), top, lowest)

    @needs_dependencies("to_frame")
    def to_frame(self) -> pd.DataFrame:
        """A row for each rule. `otherwise` has none."""
        from ruleforge.frames.rules_frame import rules_frame

        return rules_frame(self._program)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the text as UTF-8, whole or not at all. A .json, .yaml or .yml file gets data.

        Only the file that it was loaded from keeps its `include` lines. Any other gets the whole.
        """
        write_whole(path, self._text_for(path).encode())

    def _text_for(self, path: str | os.PathLike[str] | None) -> str:
        """Return the rules as text, JSON or YAML, by the path's suffix."""
        form = serialization.named_by(path)
        if form:
            return form.write(self._program)
        held = self._loaded[0].source if self._loaded else None
        if isinstance(held, includes.Spliced) and path is not None:
            is_first = os.path.realpath(path) == os.path.realpath(held.name)
            return held.first.text if is_first else self._text
        return self._text

    def _targets(self, decision: str | None) -> tuple[str, ...]:
        if decision is None:
            return self.decisions
        if decision not in self._program.decisions:
            name = str(decision)
            hint = suggest(name, self.decisions)
            raise UsageError(f"there is no decision named {spell_name(name)}; {hint}")
        return (decision,)

    def _one(self, decision: str | None) -> str:
        name = self._program.final_decision if decision is None else self._targets(decision)[0]
        if name is None:
            names = listing([spell_name(each) for each in self.decisions], "or")
            raise UsageError(f"the ruleset has several decisions; name one of {names}")
        return name

    def __str__(self) -> str:
        return self._text

    def __repr__(self) -> str:
        decisions = self._program.decisions.values()
        rules = sum(b.name != "otherwise" for d in decisions for _, b in d.branches())
        return f"<Ruleset for {listing(self.decisions)}: {counted(rules, 'rule')}>"

    def _repr_html_(self) -> str:
        from ruleforge.language.highlighting import as_html

        return as_html(self._text, self._program.file)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Ruleset) and str(self) == str(other)

    def __hash__(self) -> int:
        return hash(str(self))

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("a Ruleset is immutable; edit its text and load that")

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (str(self),)


def _unpickle(text: str) -> Ruleset:
    # Stored pickles name this module and this function, so neither may move.
    return loads(text, max_bytes=None)


def from_printed(text: str) -> Ruleset:
    """Wrap text that the printer wrote. It is parsed lazily, since it is known to load."""
    rules = object.__new__(Ruleset)
    rules._start(text, [])
    return rules


def load(
    path: str | os.PathLike[str],
    *,
    folder: str | os.PathLike[str] | None = None,
    max_bytes: int | None = MAX_BYTES,
) -> Ruleset:
    """Load a `.rules` file, or its JSON or YAML form. Raises RulesError with every fault found.

    The files that it includes must lie within `folder`, which by default is its own.
    """
    includer = includes.beside(path, folder, max_bytes)
    return Ruleset(serialization.read(source.from_file(path, max_bytes), includer))


def loads(
    text: str, *, folder: str | os.PathLike[str] | None = None, max_bytes: int | None = MAX_BYTES
) -> Ruleset:
    """Load a ruleset from rules text, JSON or YAML. Raises RulesError with every fault found.

    It may include files only from a `folder` that is given.
    """
    if not isinstance(text, str):
        raise TypeError(f"loads takes text, not {type(text).__name__}; load takes a path")
    includer = includes.Includer(None if folder is None else os.fspath(folder), None, max_bytes)
    return Ruleset(serialization.read(source.from_text(text, max_bytes=max_bytes), includer))
