ruleforge: 1
declarations:
- missing: [{timestamp: "1970-01-01T00:00:00Z"}]
  inputs:
  - {name: tags, items: {values: [vip, new]}, closed: true}
  - {name: grid, items: {items: {type: number}}}
  - name: items
    items:
      fields:
      - name: price
        type: number
        missing: [-1]
        line_comment: Without tax.
      - {name: qty, type: number}
      - {comments: [As in the catalogue.], name: category, type: text}
      - name: parts
        items:
          fields: [{name: weight, type: number}, {name: due, type: date}]
    required: true
    head_comment: The cart.
    end_comments: [No more fields.]
    line_comment: Items.
  - {name: ordered, type: timestamp}
  - {name: opens, type: time}
  - {name: email, type: text}
- comments: [The tax on a net price.]
  function: vat
  parameters: [net]
  value: {op: round, args: [{op: "*", args: [{name: net}, 0.19]}, 2]}
- function: total_of
  parameters: [item, share]
  value:
    op: "*"
    args: [{name: item.price}, {name: item.qty}, {name: share}]
- function: upper
  parameters: [word]
  value: {op: concat, args: [{name: word}, "!"]}
  line_comment: Hides the built-in one.
- {function: nothing, parameters: [], value: []}
- let: subtotal
  value:
    op: sum
    args:
    - each: {call: total_of, args: [{name: i}, 1]}
      for: i
      in: {name: items}
- let: heavy
  value:
    op: count
    args:
    - each:
        op: any
        args:
        - each: {op: ">", args: [{name: p.weight}, 10]}
          for: p
          in: {name: i.parts}
        line_comment: Any one part.
      for: i
      in: {name: items}
      if:
        comments: [Gifts travel free.]
        op: "!="
        args: [{name: i.category}, gift]
- let: large
  value:
    op: "+"
    args:
    - op: sum
      args:
      - each: {op: "*", args: [{name: i.price}, {name: i.qty}]}
        for: i
        in: {name: items}
        if:
          op: and
          args:
          - op: in
            args: [{name: i.category}, [furniture, garden, lighting]]
          - {op: ">", args: [{name: i.qty}, 1]}
    - 1
- let: evening
  value:
    op: or
    args:
    - op: ">="
      args: [{op: hour, args: [{name: ordered}, Europe/Berlin]}, 18]
    - op: ">"
      args: [{op: time, args: [{name: ordered}]}, {time: "21:30"}]
    - {op: "<", args: [{name: opens}, {time: "9:00"}]}
- let: sale
  value:
    ops: ["<=", "<"]
    args:
    - {timestamp: "2026-11-27T00:00:00+01:00"}
    - {name: ordered}
    - {timestamp: "2026-11-28T00:00:00Z"}
- let: band
  value:
    cases:
    - if: {op: "<", args: [{name: subtotal}, 20]}
      then: {value: small, line_comment: Most orders.}
    - if:
        comments: [Free shipping starts here.]
        op: "<"
        args: [{name: subtotal}, 100]
      then: medium
    - if:
        op: and
        args:
        - op: any
          args:
          - each:
              op: and
              args:
              - {op: "=", args: [{name: i.category}, furniture]}
              - {op: ">", args: [{name: i.qty}, 1]}
            for: i
            in: {name: items}
        - {op: ">", args: [{op: length, args: [{name: grid}]}, 0]}
        - {name: sale}
      then: bulky
    else: {comments: [Unknown.], value: null}
  head_comment: By the subtotal.
- decide: offer
  values: [toys, late]
  by: first
  rules:
  - rule: toys
    if:
      op: and
      args:
      - op: any
        args:
        - each: {op: "=", args: [{name: i.category}, toys]}
          for: i
          in: {name: items}
      - {op: in, args: [vip, {name: tags}]}
    then: toys
    with: [{name: "off", value: 10}]
  - rule: late
    if:
      op: and
      args:
      - {name: evening}
      - {op: matches, args: [{name: email}, "@example\\.org$"]}
    then: late
    with:
    - name: "off"
      value:
        cases:
        - {if: {op: ">", args: [{name: subtotal}, 1000]}, then: 50}
        - {if: {op: ">", args: [{name: subtotal}, 500]}, then: 20}
        - {if: {op: ">", args: [{name: subtotal}, 100]}, then: 10}
        else: 5
    - {name: note, value: {call: upper, args: [late]}}
  otherwise: {then: null}
- decide: total
  value:
    ops: ["+", "-"]
    args:
    - {name: subtotal}
    - {call: vat, args: [{name: subtotal}]}
    - cases: [{if: {op: is missing, args: [{name: offer}]}, then: 0}]
      else: {name: offer.off}
      parentheses: true
- decide: prices
  value:
    cases:
    - if: {op: ">", args: [{name: heavy}, 0]}
      then: {call: nothing, args: []}
    else:
      each: {name: i.price}
      for: i
      in: {name: items}
      if: {op: not in, args: [{name: i.qty}, [0, {name: large}]]}
- {decide: pair, value: [{name: subtotal}, null], line_comment: Never empty.}
- test: a toy for a regular
  given:
  - {name: tags, value: [vip]}
  - name: items
    value:
    - fields:
      - {name: price, value: 20}
      - {name: qty, value: 2}
      - {name: category, value: toys}
  expect:
  - {name: offer, value: toys}
  - {name: offer.off, value: 10}
  - {name: subtotal, value: 40}
  - {name: total, value: 37.6}
- test: a late order
  given:
  - {name: ordered, value: {timestamp: "2026-05-04T20:00:00+02:00"}}
  - {name: email, value: ann@example.org}
  - {name: grid, value: [[1, 2], []]}
  - name: items
    value:
      value:
      - fields:
        - {name: price, value: 5}
        - {name: qty, value: 1}
        - {name: category, value: books}
        - {name: parts, value: []}
        line_comment: A novel.
      - comments: [In two boxes.]
        fields:
        - {name: price, value: 15}
        - {name: qty, value: 2}
        - {name: category, value: garden}
        - name: parts
          value:
          - fields:
            - {name: weight, value: 1}
            - {name: due, value: {date: "2026-05-06"}}
          - fields: [{name: weight, value: 2}, {name: due, value: null}]
      head_comment: Two of them.
      end_comments: [That is all.]
  expect:
  - {name: offer, value: late, by: late}
  - {name: prices, value: [5, 15]}
  - {name: pair, value: [35, null]}
  - {name: band, value: medium}
