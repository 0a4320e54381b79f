"""What the shared writers must know of a language, and the layout that both languages share."""

import textwrap
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from ruleforge.language.tree import Value

# The line width of an expression, which leaves room for the statement around it.
WIDTH = 72


@dataclass(frozen=True)
class Syntax:
    # For `str.format`, by the name of a function, strategy, operator or statement.
    templates: Mapping[str, str]
    # The fixed top and end of a module. No text of the user's goes into them.
    heading: str
    interface: str
    keywords: frozenset[str]
    # The folder of the runtime, and the suffix of its files.
    runtime: tuple[str, str]
    indent: str
    # Between the statements at the margin.
    gap: str
    # Starts the name of a function or constant that is not offered.
    private: str
    literal: Callable[[Value], str]
    comment: Callable[[str], str]
    # A key of a dict or object.
    key: Callable[[str], str]
    # Whether options are passed as keywords, and not in an object.
    has_keyword_arguments: bool
    # Whether an exact input takes any float of a long number's size.
    takes_long_floats: bool
    # Whether the rules hold a timestamp as text, which an outcome gives in another form.
    holds_timestamps_as_text: bool

    def indented(self, lines: Iterable[str]) -> str:
        return textwrap.indent("\n".join(lines), self.indent)

    def listed(self, items: Sequence[str]) -> str:
        """Join items with commas, on one line if they fit, or else wrapped on indented lines."""
        flat = ", ".join(items)
        if len(flat) <= WIDTH and "\n" not in flat:
            return flat
        lines: list[str] = []
        for item in items:
            if lines and "\n" not in lines[-1] + item and len(lines[-1] + item) < WIDTH:
                lines[-1] += f" {item},"
            else:
                lines.append(f"{item},")
        return f"\n{self.indented(lines)}\n"

    def column(self, items: Sequence[str]) -> str:
        """Join items with commas, each on an indented line of its own."""
        return f"\n{self.indented(f'{item},' for item in items)}\n" if items else ""
