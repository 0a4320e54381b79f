"""What the page asks of a session, as JSON. Nothing here changes the session's state."""

import base64
from collections.abc import Callable, Mapping
from dataclasses import asdict
from functools import partial
from typing import Any

from ruleforge.language.diagnostics import RuleforgeError
from ruleforge.workbench import figures, learning, listing, records, review
from ruleforge.workbench.jobs import Job, message_of
from ruleforge.workbench.outline import outline
from ruleforge.workbench.results import Result
from ruleforge.workbench.rows import ALL, HELD_OUT, TRAINING
from ruleforge.workbench.session import Session
from ruleforge.workbench.version import Json, Version

_MOST_CHOICES = 500
# Work that needs the session no more, so that edits need not wait for it.
Slow = Callable[[], Json]


def state(session: Session) -> Json:
    """Return the text with its faults and, unless `problem` says why not, its `figures`."""
    if not session.is_open:
        return {"stamp": session.stamp, "file": None}
    document, version, folder = session.document, session.version, session.folder
    found: Json = {
        "stamp": session.stamp,
        "file": folder.name(document.path),
        "text": document.text,
        "marks": version.marks(),
        "faults": version.faults(),
        "can_undo": bool(document.past),
        "can_redo": bool(document.future),
        "is_new": document.saved is None,
        "is_dirty": document.is_dirty,
        "is_outdated": document.is_outdated,
        "is_restored": document.is_restored,
        "is_sound": version.is_sound,
        "draft_problem": document.draft_problem,
        "data": None,
        "problem": "",
    }
    result = None
    try:
        if data := session.scorer.open_data(version):
            found["data"] = folder.name(data.path)
            found["data_stamp"] = repr(data.poller.handled)
            found["columns"] = [each.name for each in data.dataset.table.fields][:_MOST_CHOICES]
            if version.is_sound:
                found["figures"] = _figures(session, measured := session.result())
                result = measured
    except Exception as error:  # Whatever befalls the figures, the text can be edited and saved.
        found["problem"] = folder.short(message_of(error))
    if version.is_sound:
        program, flags, thresholds = version.program, session.flags, session.thresholds()
        found |= {"decisions": [*program.decisions], **flags._asdict()}
        found["thresholds"] = [threshold.to_dict() for threshold in thresholds]
        found["outline"] = outline(program, session.decision, thresholds, result)
        found["has_counts"] = any(
            branch.has("covers") for _, branch in program.decisions[session.decision].branches()
        )
        found["suggestions"] = [
            {"number": n} | s.to_dict() for n, s in session.suggestions().items()
        ]
    return found


def _figures(session: Session, result: Result) -> Json:
    scorer, version, flags, score = session.scorer, session.version, session.flags, result.score
    parts = [*scorer.reading(version, flags).masks]
    found = figures.summary(result, session.baseline())
    if HELD_OUT in parts and result.part.name != HELD_OUT:
        try:
            found["held_out"] = figures.summary(
                session.result(HELD_OUT), session.baseline(HELD_OUT)
            )
        except RuleforgeError as error:  # So few rows may lack a class.
            found["held_out_problem"] = session.folder.short(f"On the held-out rows: {error}")
    labels = [*score.label_rows][:_MOST_CHOICES] if score and result.kind != "regression" else []
    return found | {
        "parts": parts,
        "kind": result.kind,
        "since": "saved" if session.document.saved else "learned",
        "classes": sorted(map(records.field_text, labels)),
        "positive": records.field_text(result.positive),
        "overview": figures.overview(result),
        "notes": [*map(session.folder.short, scorer.notes(version, flags))],
    }


def jobs(session: Session) -> Json:
    """Return how far learning and tuning have come. It may be called at any time."""

    def progress(job: Job[Any]) -> Json:
        states = {"is_running": job.is_running, "is_cancelled": job.is_cancelled}
        return states | {"progress": job.progress, "error": session.folder.short(job.error)}

    found: Json = {"stamp": session.stamp, "learning": None, "tuning": None}
    if (learner := session.learning) and (request := session.request):
        sizes = [candidate.to_dict() for candidate in learner.items]
        found["learning"] = progress(learner) | {"sizes": sizes, "request": asdict(request)}
    if tuner := session.tuning:
        found["tuning"] = progress(tuner) | {
            "notes": [n for n in tuner.items if isinstance(n, str)]
        }
    return found


def files(session: Session) -> Json:
    folder = session.folder
    return {"new": folder.name(folder.new_rules_file(folder.root / "new")), **folder.listing()}


def columns(session: Session) -> Json:
    found = learning.describe(session.data)
    return found | {"notes": [*map(session.folder.short, found["notes"])]}


def findings(session: Session) -> Slow:
    return partial(session.version.findings, session.superseded)


def distribution(session: Session, number: int) -> Json:
    return {"histogram": session.threshold(number).distribution(session.result())}


def rows(session: Session, query: Json, start: int = 0) -> Json:
    reading = session.scorer.reading(session.version, session.flags)
    return listing.page(session.data, reading, session.result(), session.baseline(), query, start)


def form(session: Session, row: int | None = None, test: int | None = None) -> Json:
    """Return the fields of a row, by its number in the file, or of a `test`, or blank ones."""
    program, tests = session.version.program, records.tests(session.version)
    cells = tests[test][1] if test is not None and 0 <= test < len(tests) else {}
    label = None
    if row is not None:
        whole = session.scorer.reading(session.version, session.flags).whole
        if row in whole.frame.index:
            cells = {str(name): column.loc[row] for name, column in whole.frame.items()}
            label = None if whole.labels is None else records.field_text(whole.labels.loc[row])
    fields = records.form(program, session.decision, cells)
    return {"fields": fields, "label": label, "tests": [title for title, _ in tests]}


def explain(session: Session, texts: Mapping[str, str], counterfactual: bool = False) -> Slow:
    return partial(records.explain, session.version, session.decision, texts, counterfactual)


def effect(session: Session, numbers: list[int]) -> Json:
    """Return what these suggestions would do to the figures of the text as it is."""
    version = Version(session.with_suggestions(numbers), session.document.path, session.folder)
    flags, scorer = session.flags, session.scorer
    masks = scorer.reading(version, flags).masks
    parts = (TRAINING, HELD_OUT) if HELD_OUT in masks else (ALL,)
    pairs = ((scorer.result(version, flags, part), session.result(part)) for part in parts)
    return {"parts": [figures.summary(new, old) for new, old in pairs]}


def changes(session: Session) -> Json:
    lines = review.text_changes(session.document.saved or "", session.document.text)
    return {"lines": lines, "exports": review.exports()}


def behaviour(session: Session) -> Slow:
    old, new = session.version_of(session.document.saved or ""), session.version
    return lambda: {"text": review.behaviour_changes(old, new)}


def download(
    session: Session, to: str, dialect: str | None = None, table: str | None = None
) -> Json:
    """Return an export or the report, with a name for its file."""
    if to == "report":
        ending, content = review.report(session.version, session.flags, session.result().part)
    else:
        ending, content = review.export(session.version, to, dialect, table)
    name = session.document.path.stem + ending
    return {"name": name, "base64": base64.b64encode(content).decode()}
