"""The TypeScript declarations of the JavaScript export."""

from collections.abc import Sequence

from ruleforge.exporters.code.javascript import JAVASCRIPT
from ruleforge.exporters.code.typescript_types import (
    inputs_type,
    object_type,
    outcome_type,
    union_of,
)
from ruleforge.exporters.registry import Request
from ruleforge.language import tree
from ruleforge.language.program import Program

_HEADING = """\
// Types written by `ruleforge export`. To change them, edit the ruleset and export it again."""

_INTERFACE = """\
/** The SHA-256 of the text of the ruleset. */
export declare const CONTENT_HASH: string;
export declare const DECISIONS: readonly Decision[];

/** The base of the errors that this module throws. */
export declare class RuleforgeError extends Error {}
/** The input or let named by `field` has the wrong type, or breaks `required` or `closed`. */
export declare class InputError extends RuleforgeError {
  constructor(message: string, field?: string | null);
  field: string | null;
}
/** Rules clash under `unique` or `any`. */
export declare class ConflictError extends RuleforgeError {}
/** The decision is unknown, or must be named. */
export declare class UsageError extends RuleforgeError {}

/** The outcome of every decision, by name. */
export declare function decideAll<R extends Inputs<Numeric> | AnyMap>(
  record: Checked<R, Inputs<Numeric>>,
): Outcomes<NumbersOf<R, Inputs>>;"""

_DECIDE = """\
/** The outcome of one decision. */
export declare function decide<R extends InputsOf<Numeric>[D] | AnyMap, D extends Decision{}>(
  record: Checked<R, InputsOf<Numeric>[D]>,
  decision{},
): Outcomes<NumbersOf<R, InputsOf[D]>>[D];"""

_HELPERS = """\
type Numeric = number | bigint;
/** A number that the rules pass on is only a BigInt if the record has one. */
type NumbersOf<R, Plain> = [R] extends [Plain] ? number : Numeric;
type Optional<T, K extends keyof T> = Omit<T, K> & { [Key in K]?: T[Key] | null | undefined };
/** Its keys cannot be checked. */
type AnyMap = { get(key: string): unknown; readonly size: number };

/**
 * TypeScript finds a misspelt optional key only in a literal. This finds it in a variable too.
 * To pass a record that lacks some inputs and has other keys, give it the type `Inputs`.
 */
type Checked<R, T> = [R] extends [AnyMap] ? R
  : [Strays<R, T>] extends [never] ? T
  : T & { "has keys that are no inputs": Strays<R, T> };

/** The keys that T does not know, in each object of R that lacks one of T's. */
type Strays<R, T> = T extends string | number | bigint | boolean | Date | null | undefined ? never
  : R extends AnyMap ? never
  : T extends readonly (infer Item)[]
    ? (R extends readonly (infer Own)[] ? Strays<Own, Item> : never)
  : R extends object ? OwnStrays<R, T> | InnerStrays<R, T, keyof R & keyof T>
  : never;
type OwnStrays<R, T> = Exclude<keyof T, keyof R | `${string}.${string}`> extends never ? never
  : Exclude<keyof R, keyof T>;
type InnerStrays<R, T, K> = K extends keyof R & keyof T ? Strays<R[K], T[K]> : never;

// Only what is marked `export` is offered.
export {};"""


def write(request: Request) -> str:
    program, targets = request.rules._program, request.targets
    required = _required(program, targets)
    # An input that these decisions do not read may be in the record all the same.
    fields = [node for node in program.definitions.values() if isinstance(node, tree.Input)]
    quoted = {name: JAVASCRIPT.literal(name) for name in targets}
    needs, outcomes = [], []
    for name in targets:
        spared = union_of(map(JAVASCRIPT.literal, sorted(required - _required(program, [name]))))
        kind = "Inputs<N>" if spared == "never" else f"Optional<Inputs<N>, {spared}>"
        needs.append(f"{quoted[name]}: {kind};")
        outcomes.append(f"{quoted[name]}: {outcome_type(program, program.decisions[name])};")
    read = {name for step in program.steps(targets) for name in program.reads[step.name]}
    final = [quoted[name] for name in targets if name not in read]
    naming = (f" = {final[0]}", "?: D | null") if len(final) == 1 else ("", ": D")
    sections = [
        _HEADING,
        f"export type Decision = {union_of(quoted.values())};",
        "/** A record. `N` is the type of its numbers, which may be `number | bigint`. */\n"
        f"export interface Inputs<N = number> {inputs_type(program, fields, required)}",
        "/** The record for each decision, which requires only the inputs that it reads. */\n"
        f"export interface InputsOf<N = number> {object_type(needs)}",
        "/** The outcome of each decision. Dates and times are ISO text. */\n"
        f"export interface Outcomes<N = number> {object_type(outcomes)}",
        _DECIDE.format(*naming),
        _INTERFACE,
        _HELPERS,
    ]
    return "\n\n".join(sections) + "\n"


def _required(program: Program, targets: Sequence[str]) -> set[str]:
    """Return the keys that a record must have. A dotted name may come flat or nested."""
    names = (field.name for field in program.inputs(targets) if field.has("required"))
    return {name for name in names if "." not in name}
