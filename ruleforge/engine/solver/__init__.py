"""A constraint solver over all records: finds one that meets a goal, or proves there is none.

The literals that an input is tested against cut its values into a few cells, within which no test
changes. So a ruleset is a formula over finitely many cells, and a search of them is exact. A
computed value, such as `debt / income`, gets cells of its own, and decision diagrams bound
it by its operands. That over-approximates: "unsatisfiable" is a proof, but a solution counts
only once a record confirms it.
"""
