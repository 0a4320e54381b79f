"""Imports a ZEN graph: infers its inputs, and writes its definitions and tests."""

from dataclasses import replace

from ruleforge.errors import UsageError
from ruleforge.importers.to_ruleset import ImportedModel, Request, declare, write
from ruleforge.importers.zen import examples, flow, graph, inputs, prelude, shapes, values
from ruleforge.importers.zen.definitions import Writer
from ruleforge.importers.zen.graph import Graph, get
from ruleforge.importers.zen.refusal import Refusal, at, inexpressible, quoted
from ruleforge.importers.zen.scope import Run
from ruleforge.importers.zen.shapes import OBJECT, TEXT, Path, Shape
from ruleforge.importers.zen.tables import dotted
from ruleforge.importers.zen.values import Term
from ruleforge.language import tree
from ruleforge.language.spelling import UniqueNames, listing, short_name
from ruleforge.language.types import Type

_COUNTED = ("rules", "expressions", "statements")
_MOST_PASSES = 30
# The parts of expressions that one pass may build: this many, and some for each byte of the file.
_BUDGET, _BUDGET_PER_BYTE = 300_000, 5


def read(request: Request) -> ImportedModel:
    if request.target or request.levels:
        raise UsageError("a ZEN graph names its own outputs, and takes no target or levels")
    with at(request.name):
        source = graph.read(request.data)
        root = Shape(OBJECT)
        shapes.read_schema(root, source.schema)
        shapes.read_samples(root, [test.get("input") for test in source.tests])
        run, outputs, guessed = _infer(source, root, _BUDGET + _BUDGET_PER_BYTE * len(request.data))
        return _model(source, root, run, outputs, guessed)


def _infer(source: Graph, root: Shape, budget: int) -> tuple[Run, dict[Path, Term], set[Shape]]:
    """Run the graph until that shows no more about its inputs. Also return those only guessed."""

    def known() -> list[tuple[Path, str, bool]]:
        return [(path, shape.kind, shape.required) for path, shape in shapes.walk(root)]

    guessed: set[Shape] = set()
    for _ in range(_MOST_PASSES):
        before, refusal = known(), None
        run = Run(source.words, UniqueNames(root.fields).fresh("now"), budget)
        try:
            result = flow.run_graph(source, root, run)
            with at("the graph's result"):
                outputs = values.leaves(result)
        except Refusal as error:
            if run.budget < 0:
                raise
            refusal = error
        if known() != before:
            continue
        open_shapes = [shape.root for _, shape in shapes.walk(root) if not shape.kind]
        if not open_shapes:
            if refusal:
                raise refusal
            return run, outputs, guessed
        # What use suggests may settle the rest.
        for shape in [shape for shape in open_shapes if shape.guess] or open_shapes:
            shape.require(shape.guess or TEXT)
            guessed.add(shape)
    raise Refusal("the types of its inputs cannot be settled; give the input node a schema")


def _model(
    source: Graph, root: Shape, run: Run, leaves: dict[Path, Term], guessed: set[Shape]
) -> ImportedModel:
    outputs = {
        dotted(path) or "result": (path, leaf)
        for path, leaf in leaves.items()
        if not (path and leaf.echo == path) and leaf.shape.kind
    }
    if not outputs:
        raise Refusal("the graph gives nothing but its input")
    for name, (_, leaf) in outputs.items():
        if leaf.is_unordered:
            with at(f"output {quoted(name)}"):
                raise inexpressible("the order of this object's keys() or values()")
    definitions = run.definitions
    keys = definitions.outputs(
        {n: definitions.guard(leaf.expr) for n, (_, leaf) in outputs.items()}
    )
    reads = definitions.prune(keys.values())
    writer = Writer(definitions.all, keys, reads)
    nodes = [node for part in writer.declarations for node in tree.nodes_in(part)]
    members = {node.member for node in nodes if isinstance(node, tree.Variable)}
    used = [field for field in inputs.fields(root) if reads[field[0]]]
    _check_objects(run, {name for name, shape, _ in used if shape.kind == OBJECT})
    declared = [(inputs.declare(*field, members), field[1]) for field in used]
    warnings = [
        f"{node.place} is left out, since the input does not lead to it"
        for node in source.unreached
    ]
    if unsure := [short_name(name) for name, shape, _ in used if shape.root in guessed]:
        warnings.append(f"nothing shows the type of {listing(unsure)}, so check the inputs")
    expected = {writer.expected[name]: (path, leaf.shape) for name, (path, leaf) in outputs.items()}
    tests, titles = [], UniqueNames()
    for number, test in enumerate(source.tests, 1):
        try:
            title = titles.fresh(get(test, "name", str) or f"example {number}")
            tests.append(examples.block(title, test, declared, expected))
        except Refusal as error:
            warnings.append(f"test {number} is left out, since {error}")
    clock = [declare(run.clock, Type.TIMESTAMP, (), "required")] if reads[run.clock] else []
    model = ImportedModel(
        "ZEN",
        sum(len(get(node.content, key, list)) for node in source.nodes for key in _COUNTED),
        [*clock, *(declaration for declaration, _ in declared)],
        [*prelude.needed(writer.declarations), *writer.declarations],
        [*warnings, *run.warnings],
        comments=writer.comments | {(name,): shape.comment for name, shape, _ in used},
    )
    if tests:
        draft = replace(model, definitions=[*model.definitions, *tests], comments={})
        program = write(draft, "the graph")._program
        tests = [examples.with_time(t, run.clock, program) if clock else t for t in tests]
        tests = [examples.with_floats(test, program) for test in tests]
    return replace(model, definitions=[*model.definitions, *tests])


def _check_objects(run: Run, objects: set[str]) -> None:
    for part in run.definitions.all if objects else ():
        for expr in part.expressions():
            if names := [use.name for use in tree.names_in(expr) if use.name in objects]:
                place = f"node {quoted(part.place.node)}: " if part.place.node else ""
                reason = "rules see only its fields; test one of those"
                raise Refusal(
                    f"{place}it matters whether {short_name(names[0])} is null, and {reason}"
                )
