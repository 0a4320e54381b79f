// Runs the automaton of a pattern, as language/automaton.py does.

/**
 * Thompson's automaton, made deterministic as it is used. Unlike a RegExp, it takes linear time.
 *
 * A state is what it needs and the states that follow. It needs "", or an anchor, or a code point
 * within bounds that alternate between the first that is in and the first that is out. In state 0
 * the pattern has been found.
 */
export class Pattern {
  constructor(start, states) {
    this.start = start;
    this.states = states;
    this.forget();
  }

  forget() {
    this.sets = new Map();
    this.steps = 0;
    this.first = this.setOf([], "");
  }

  /** A set of states. Its `moves` give the next set for a character, or true. */
  setOf(states, before) {
    const key = `${before}:${states.sort((a, b) => a - b)}`;
    if (!this.sets.has(key)) this.sets.set(key, { states, before, moves: new Map() });
    return this.sets.get(key);
  }

  search(text) {
    let current = this.first;
    for (const character of text) {
      current = current.moves.get(character) ?? this.step(current, character);
      if (current === true) return true;
    }
    return (current.moves.get("") ?? this.step(current, "")) === true;
  }

  /** The end of the text is "". For anchors, a word character is "a" and any other " ". */
  step(current, character) {
    if (++this.steps > 5000) this.forget();
    const after = character && (/\w/.test(character) ? "a" : " ");
    const edge = (current.before === "a") !== (after === "a");
    const holds = { "": true, "^": !current.before, $: !after, b: edge, B: !edge };
    const code = character.codePointAt(0) ?? -1;
    // A Set also goes through what is added to it meanwhile.
    const [seen, reached] = [new Set([this.start, ...current.states]), new Set()];
    for (const state of seen) {
      const [needs, targets] = this.states[state];
      const isAnchor = typeof needs === "string";
      if (isAnchor ? holds[needs] : needs.filter((bound) => bound <= code).length % 2 === 1) {
        for (const target of targets) (isAnchor ? seen : reached).add(target);
      }
    }
    const following = seen.has(0) || this.setOf([...reached], after);
    current.moves.set(character, following);
    return following;
  }
}
