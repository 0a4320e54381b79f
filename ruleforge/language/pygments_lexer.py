"""The lexer that Pygments finds by its entry point."""

from collections.abc import Iterator
from typing import Any

from pygments import token
from pygments.lexer import Lexer

from ruleforge.language.diagnostics import Source
from ruleforge.language.highlighting import Highlighter
from ruleforge.language.recovery import Recovery
from ruleforge.language.tree import Span

_TOKENS = {
    "comment": token.Comment.Single,
    "keyword": token.Keyword,
    "title": token.Name.Function,
    "name": token.Name,
    "text": token.String.Double,
    "number": token.Number,
    "": token.Text,
}


class RuleforgeLexer(Lexer):
    name = "Ruleforge"
    aliases = ("ruleforge", "rules")
    filenames = ("*.rules",)

    def get_tokens_unprocessed(self, text: str) -> Iterator[tuple[int, Any, str]]:
        highlighter, start = Highlighter(text, Recovery(Source(text)).file), 0
        for kind, run in highlighter.exact_runs(Span(0, len(text))):
            if run:
                yield start, _TOKENS[kind], run
            start += len(run)
