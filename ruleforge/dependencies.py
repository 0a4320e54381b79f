"""Says what to install when a dependency is absent, as it is after `pip install --no-deps`."""

from collections.abc import Iterator
from contextlib import contextmanager

from ruleforge.language.diagnostics import RuleforgeError

_PACKAGES = {"yaml": "pyyaml"}


class DependencyError(RuleforgeError, ModuleNotFoundError):
    """A call needs a package that is not installed."""


@contextmanager
def needs_dependencies(what: str) -> Iterator[None]:
    """Turn a failed import into a DependencyError that names `what`. It also decorates."""
    try:
        yield
    except ModuleNotFoundError as error:
        if isinstance(error, DependencyError) or not error.name or "." in error.name:
            raise
        package = _PACKAGES.get(error.name, error.name)
        raise DependencyError(
            f"{what} needs {package}, which is not installed; if ruleforge was installed with "
            "--no-deps, which is enough to decide records, install it again without that flag",
            name=error.name,
        ) from None
