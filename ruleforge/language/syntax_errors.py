"""Messages for syntax errors: what was found, what was expected, and the likely mistake."""

import re

from ruleforge.language.ast_builder import Token
from ruleforge.language.diagnostics import Hint
from ruleforge.language.spelling import listing, nearest, shorten, spell_name, spell_value, visible
from ruleforge.language.tree import Span
from ruleforge.language.vocabulary import NULL_WORDS, RESERVED

_TOKEN = re.compile(r'"(?:\\.|[^"\\\n])*"|[\w.]+|&&|\|\||.')

_SYMBOLS = {
    "LPAR": "(",
    "RPAR": ")",
    "LBRACKET": "[",
    "RBRACKET": "]",
    "LBRACE": "{",
    "RBRACE": "}",
    "_COLON": ":",
    "_COMMA": ",",
    "_BAR": "|",
    "EQUALS": "=",
}
_NOUNS = {"NAME": "a name", "STRING": "text in double quotes", "NUMBER": "a number"}
_OPERATORS = {"PLUS", "MINUS", "TIMES", "COMPARATOR", "EQUALS", "_AND", "_OR", "NOT", "_IN", "_IS"}
_DECLARATIONS = {"INCLUDE", "INPUTS", "FUNCTION", "LET", "DECIDE", "TEST"}

# Habits from other languages and from word processors, by the text at the error.
_COMMON_MISTAKES = {
    r"&": "write `and`",
    r"\|\|": "write `or`",
    r"!(?!=)": "write `not`",
    r"[“”„‘’«»]": 'these are curly quotes; use straight ones, as in "text"',
    r"'": 'text goes in double quotes, as in "text"',
    r'"(?!(?:\\.|[^"\\\n])*")': 'this text has no closing "; a line break inside text is \\n',
    r"`(?!(?:\\.|[^`\\\n])*`)": "this name has no closing `",
    r"≤": "write `<=`",
    r"≥": "write `>=`",
    r"≠": "write `!=`",
    r"[−–—]": "write a plain `-`",
    r";": "no `;` is needed",
    r"//|/\*": "a comment starts with `#`",
    r"%": "there is no `%`; write 5% as 0.05, and a remainder as mod(a, b)",
    r"\^": "there is no `^`; write power(a, b)",
    r"\?\?": "there is no `??`; write coalesce(a, b)",
    r"\?\.": "a plain dot will do: a field of what is missing is missing",
    r"\?": "there is no `? :`; write `if CONDITION then A else B`",
    r"(?i:elif|elsif|elseif)\b": "write `else if`",
    r"(?i:else)\b": "the default of a block is written `otherwise: RESULT`",
    r"(?i:where)\b": "a loop's filter is written with `if`: sum(x for x in xs if x > 0)",
    r"(?i:i?like)\b": 'write starts_with(s, "a"), contains(s, "a") or matches(s, "pattern")',
    r"(?i:between)\b": "write a range as in 18 <= age <= 65",
    r"\d+[^\W\d]": "a name that starts with a digit goes in backticks; a number takes no unit",
}
# The same, where the mistake starts with the token before the error.
_PAIRS = {
    "<>": "write `!=`",
    "=>": "write `>=` to compare, `then` before a result, or a loop: any(x > 1 for x in xs)",
    "**": "there is no `**`; write power(a, b)",
    "->": "write `then` before a result",
    "=<": "write `<=`",
    "//": "a comment starts with `#`",
}
_NEEDS_ELSE = "an `if` that gives a value needs an `else`, which may be `else missing`"


def unexpected(
    text: str, start: int, accepted: set[str], last: Token
) -> tuple[Span, str, Hint | str]:
    """The span, message and hint for an error at `start`, after the `last` token."""
    found = _TOKEN.match(text, start)
    if not found:
        end = last.span.end
        hint: Hint | str = "a `{` is still open" if "RBRACE" in accepted else ""
        hint = _NEEDS_ELSE if "_ELSE" in accepted else hint
        return Span(end, end), f"expected {expected(accepted)}, but the file ends", hint
    message = f"expected {expected(accepted)}, but found `{visible(shorten(found[0]))}`"
    line = text[start : start + 200].partition("\n")[0]
    pair = text[max(0, start - 1) : start + 1]
    hint = _PAIRS.get(pair) or _mistake_hint(line) or _by_context(found[0], line, accepted, last)
    return Span(*found.span()), message, hint


def bad_name(word: str) -> tuple[str, str]:
    """The message and hint for a word that is no identifier."""
    odd = next((c for c in word if c != "." and not f"a{c}".isidentifier()), word[0])
    hint = _mistake_hint(odd) or f"put the name in backticks: {shorten(spell_name(word))}"
    return f"`{visible(odd)}` cannot stand in a name", hint


def _mistake_hint(line: str) -> str:
    return next((hint for pattern, hint in _COMMON_MISTAKES.items() if re.match(pattern, line)), "")


def keywords(accepted: set[str]) -> list[str]:
    others = {*_SYMBOLS, *_NOUNS, "QUOTED_NAME", "PLUS", "MINUS", "TIMES", "COMPARATOR", "$END"}
    return sorted(terminal.lstrip("_").lower() for terminal in accepted - others)


def expected(accepted: set[str]) -> str:
    options = []
    if "TRUE" in accepted:
        options.append("a value")
        accepted = accepted & {"RPAR", "RBRACKET"}
    elif "TIMES" in accepted:
        options.append("an operator")
        accepted = accepted - _OPERATORS - {"LPAR"}
    options += [noun for terminal, noun in _NOUNS.items() if terminal in accepted]
    options += [f"`{keyword}`" for keyword in keywords(accepted - {"RULEFORGE"})]
    options += [f"`{symbol}`" for terminal, symbol in _SYMBOLS.items() if terminal in accepted]
    return listing(options, "or")


def _by_context(found: str, line: str, accepted: set[str], last: Token) -> Hint | str:
    word = found.lower()
    if word == "if" and "TRUE" in accepted:
        return "here `if CONDITION then A else B` needs parentheses around it"
    if word == "if" and "RULE" not in accepted and re.search(r"(?i)\belse\b", line):
        return "the condition comes first: `if CONDITION then A else B`"
    if word == "for" and "QUOTED_NAME" not in accepted:
        return "a loop has one `for`, and stands in [ ] or alone in a call such as sum( )"
    if found == "[" and "TIMES" in accepted:
        return "a list has no index; go through it, as in sum(i.price for i in items)"
    if found == "{" and last.kind == "_COLON" and "LBRACKET" in accepted and "TRUE" in accepted:
        return "records stand in a list, [{ ... }]; one record's fields are inputs, as customer.age"
    if found == "{" and "TRUE" in accepted:
        return "rules cannot make a record; a lookup table is a decision, with a rule for each row"
    if "_ELSE" in accepted:
        return _NEEDS_ELSE
    if "MISSING" in accepted and not accepted & {"TRUE", "NAME"}:
        return "`is` is only for `is missing` and `is not missing`; compare with `=` or `!=`"
    if word in RESERVED and "QUOTED_NAME" in accepted and word not in ("then", "and", "or"):
        return f"`{word}` is reserved; as a name it goes in backticks"
    if word in ("rule", "group", "otherwise") and "RBRACE" in accepted and "_THEN" not in accepted:
        return "`otherwise` comes once and last in its block, and groups do not nest"
    if word.upper() in _DECLARATIONS and "RBRACE" in accepted:
        return "a `}` may be missing before this"
    if word == "if" and "RULE" in accepted:
        return "a rule is written `rule NAME: if CONDITION then RESULT`"
    if found == "," and last.kind == "NUMBER" and re.match(r",\d", line):
        return "write numbers with a decimal point and no separators, as in 1234.5"
    if found == "," and "QUOTED_NAME" in accepted and "RBRACE" in accepted:
        return "inputs are not separated by commas"
    if last.kind == "NAME" and accepted == {"LPAR"}:
        if last.text.lower() in NULL_WORDS:
            return "no value is written `missing`"
        return f"text goes in double quotes: {spell_value(shorten(last.text))}"
    keyword = nearest(word, keywords(accepted))
    if keyword and word.isidentifier() and abs(len(keyword) - len(word)) <= 1 < len(word):
        return Hint(f"did you mean `{keyword}`?", keyword)
    then_is_missing = "_THEN" in accepted and not re.search(r"(?i)\bthen\b", line)
    if last.kind == "NAME" and found.isidentifier() and not then_is_missing:
        words = shorten(f"{last.text} {found}")
        return f'with a space, text needs quotes ("{words}") and a name backticks (`{words}`)'
    if "_THEN" in accepted:
        return "put `then` before the result" if then_is_missing else "join tests with `and`, `or`"
    if "_BY" in accepted and found == "{":
        return "name a strategy, as in `by first`"
    return ""
