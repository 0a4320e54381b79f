import re
from random import Random

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import ruleforge
from ruleforge.language.diagnostics import Source
from ruleforge.language.parser import parse
from ruleforge.language.printer import print_file
from ruleforge.language.spelling import spell_name, spell_value
from tests.generate import Generator, seeds

TOKEN = re.compile(r'"(?:\\.|[^"\\])*"|`(?:\\.|[^`\\])*`|[^\s"`]+')


def formatted(text):
    return print_file(parse(Source(text)))


@given(seeds)
def test_parse_undoes_print(seed):
    file = Generator(Random(seed)).file
    text = print_file(file)
    assert parse(Source(text)) == file
    assert formatted(text) == text


@given(seeds)
@example(307)  # A comment stands between `otherwise` and its result.
@example(512)  # A comment inside a let lands before the next one.
def test_comments_stay_in_order_wherever_they_stand(seed):
    random = Random(seed)
    file, parts, comments = Generator(random).file, [], []
    for token in TOKEN.findall(print_file(file)):
        parts.append(token)
        if random.random() < 0.1:
            comments.append(f"# note {len(comments)}")
            parts.append(random.choice(["", "\n", "\n\n"]) + comments[-1] + "\n")
    text = formatted(" ".join(parts))
    again = parse(Source(text))
    assert again.declarations == file.declarations
    assert [comment.text for comment in again.comments] == comments
    assert formatted(text) == text


@given(st.floats(allow_nan=False, allow_infinity=False), st.text(), st.text(min_size=1))
def test_numbers_texts_and_names_print_exactly(number, text, name):
    condition = f"{spell_name(name)} = {spell_value(number)}"
    rules = ruleforge.loads(
        f"decide `\\u0000\\u0001` by first {{ rule r: if {condition} then {spell_value(text)} }}"
    )
    assert rules.decide({name: number}).value == text


@pytest.mark.parametrize(
    ("typed", "printed"),
    [
        ("a==1 AND NOT b IS MISSING", "a = 1 and not b is missing"),
        ("(a>.5 or b<1e-6)and c", "(a > 0.5 or b < 1e-6) and c"),
        ("a-(b-1)>-2.50", "a - (b - 1) > -2.5"),
        ('`a` in["x",]', 'a in ["x"]'),
        ("18<=ABS(`if`)<65", "18 <= abs(`if`) < 65"),
    ],
)
def test_spelling(typed, printed):
    text = formatted(f"DECIDE d BY FIRST{{RULE r:IF {typed} THEN 1}}")
    assert text == f"decide d by first {{\n  rule r: if {printed} then 1\n}}\n"


LONG = """\
let large = sum(i.price * i.qty
  for i in items
  if i.category in ["furniture", "garden", "lighting"] and i.qty > 1)
  + 1
let both = count(i.category = "furniture" for i in items) + count(i.price > 100 for i in items)
  + count(i.qty > 1 for i in items)

decide d by first {
  rule r:
    if late
    then if subtotal > 1000 then "a very large order"
      else if subtotal > 500 then "a large order"
      else "any other order"
      with off = 5
}

test "t" {
  given
    items = [
      { price = 20, qty = 2, category = "furniture" },
      { price = 5, qty = 1, category = "lighting" },
    ],
    late = true
  expect d = missing
}
"""


def test_long_loops_choices_and_lists_of_records_break_at_their_parts():
    assert formatted(" ".join(LONG.split())) == LONG


def test_a_long_rule_takes_a_line_for_each_test():
    text = formatted("decide d by first { rule r: if a>1 and b>2 and c>3 and e>4 then 1 # why\n}")
    assert text.splitlines()[1:-1] == [
        "  rule r:",
        "    if a > 1",
        "      and b > 2",
        "      and c > 3",
        "      and e > 4",
        "    then 1  # why",
    ]
