"""The actions and views that the page may ask for, and the lock that takes them in turn."""

from collections.abc import Callable
from hashlib import sha256
from threading import Lock

from ruleforge.language.diagnostics import RuleforgeError
from ruleforge.workbench import views
from ruleforge.workbench.session import Session
from ruleforge.workbench.version import Json

# The methods of a session that rest on the text, which must be the one that the tab has seen.
_EDITS = {"type", "lock", "delete", "move", "set_points", "move_threshold", "keep_test", "save"}
_EDITS |= {"accept", "recount"}
_ACTIONS = _EDITS | {"undo", "redo", "reload", "choose", "open_rules", "open_data", "close"}
_ACTIONS |= {"learn", "pick", "suggest", "decline", "cancel"}
_VIEWS: dict[str, Callable[..., Json | views.Slow]] = {
    view.__name__: view
    for view in (
        *(views.files, views.columns, views.findings, views.distribution, views.rows, views.form),
        *(views.explain, views.effect, views.changes, views.behaviour, views.download),
    )
}
NAMES = {*_ACTIONS, *_VIEWS, "state", "pulse"}


class Api:
    """Answers requests from any thread. A user's mistake is an answer with `error`."""

    def __init__(self, session: Session) -> None:
        self.session, self._lock = session, Lock()

    def answer(self, name: str, given: Json) -> Json:
        session = self.session
        try:
            if name == "pulse":
                return self._pulse()
            with self._lock:
                found = _VIEWS[name](session, **given) if name in _VIEWS else self._act(name, given)
            return found() if callable(found) else found
        except (RuleforgeError, OSError) as error:
            return {"error": session.folder.short(str(error))}

    def _pulse(self) -> Json:
        if self._lock.acquire(blocking=False):  # Progress must show even while rows are read.
            try:
                self.session.follow_disk()
            finally:
                self._lock.release()
        return views.jobs(self.session)

    def _act(self, name: str, given: Json) -> Json:
        """Do it, and return the state. `clash` says that another tab changed the text first."""
        session, outcome = self.session, dict[str, object]()
        seen = given.pop("seen", None)
        if name in _EDITS and seen != self._fingerprint():
            outcome["clash"] = True
        elif name in _ACTIONS:
            try:
                getattr(session, name)(**given)
            except (RuleforgeError, OSError) as error:
                outcome["error"] = session.folder.short(str(error))
            session.changed()
        jobs = views.jobs(session)  # First, so that the state is no older than a finished job.
        return outcome | {"jobs": jobs, "state": views.state(session), "seen": self._fingerprint()}

    def _fingerprint(self) -> str:
        if not self.session.is_open:
            return ""
        document = self.session.document
        return sha256(f"{document.path!r}{document.text}".encode()).hexdigest()
