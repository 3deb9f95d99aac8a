// Reading a query. Each word is one condition on a card, so their order does not matter.
import { NONE } from "../model/data";
import { keysOf } from "./index";
import type { Index, Name } from "./index";

export const PASSES = ["forward", "backward", "recompute"];

type Test = (row: number) => boolean;

interface Condition {
  /**
   * A `name` is met by the match or by something around it, a `place` only by something around it,
   * a `line` by either but asks for operations, and a `property` by the match alone.
   */
  kind: "name" | "place" | "line" | "property";
}

/** Its steps are met in order, from the outside in. */
interface Path extends Condition {
  steps: number;
  /** How many are done at a card, given how many were done around it. */
  advance(row: number, done: number): number;
}

export type Term = Path | (Condition & { test: Test });

export interface Query {
  terms: Term[];
  passes: string[];
  findings: string[];
  /** A primitive was named, so loops and calls may match as well. */
  wantsLoops: boolean;
}

const WORD = /(\w+:)?"([^"]*)"?|(?:\[[^\]]*\]|\([^)]*\)|\S)+/g;
const TRACEBACK = /file "([^"]+)", line (\d+)(?:, in \S+)?/;
const FIELD = /^(in|pass|op|type|finding|name):(.+)$/s;
const DTYPE = /^(?:(?:bf|f|i|u|c)(?:8|16|32|64|128)(?:_?e\d\w*)?|bool)$/;

export function parse(given: string, index: Index): Query {
  const query: Query = { terms: [], passes: [], findings: [], wantsLoops: false };
  let text = given.toLowerCase().replace(TRACEBACK, '"$1:$2"');
  // A file's name may hold spaces.
  for (const file of index.details.activeLines.keys()) {
    const lower = file.toLowerCase();
    if (lower.includes(" ") && text.includes(`${lower}:`))
      text = text.replace(/:\d+/g, '$&"').replace(`${lower}:`, `"${lower}:`);
  }
  for (const [whole, prefix = "", quoted] of text.matchAll(WORD)) {
    const word = quoted === undefined ? whole : prefix + quoted;
    const [, named, value = word] = FIELD.exec(word) ?? [];
    const field = named ?? fieldOf(word, index);
    if (field === "pass") query.passes.push(value);
    else if (field === "finding") query.findings.push(value);
    else if (field === "op") query.terms.push(primitiveTerm(value, index));
    else if (field === "type") query.terms.push(typeTerm(value, index));
    else if (field === "in") query.terms.push(nameTerm(value, index, "place"));
    else if (field === "line") query.terms.push(lineTerm(value, index));
    else query.terms.push(nameTerm(value, index, "name"));
    query.wantsLoops ||= field === "op";
  }
  return query;
}

/** The word that narrows a search to one value of a field. */
export function narrowing(field: string, value: string): string {
  return /[\s"]/.test(value) ? `${field}:"${value.replaceAll('"', "'")}"` : `${field}:${value}`;
}

function fieldOf(word: string, index: Index): string {
  if (index.primitives.has(word)) return "op";
  if (PASSES.includes(word) && index.scene.strings.includes(word)) return "pass";
  if (index.findings.some(([kind]) => kind === word)) return "finding";
  if (/:\d+$/.test(word) || filesNamed(word, index).length) return "line";
  const [dtype, shape] = asType(word);
  const isDtype = DTYPE.test(dtype) || index.details.data.types.some((type) => type[1] === dtype);
  return (dtype ? isDtype : shape !== undefined) ? "type" : "name";
}

function primitiveTerm(word: string, { details, equations }: Index): Term {
  const isIt = Uint8Array.from(details.data.strings, (text) => +(text.toLowerCase() === word));
  return { kind: "property", test: (row) => isIt[details.ops.primitive[equations[row]]] === 1 };
}

/** The element type and shape in `float32[2, 3]`, `(2,3)` or `2x3`, as JAX abbreviates them. */
function asType(word: string): [dtype: string, shape: string | undefined] {
  const text = word
    .replaceAll(" ", "")
    .replace(/^(?:jnp\.|np\.)?(bf|f|i|u|c)(?:loat|nt|int|omplex)(?=\d)/, "$1")
    .replace(/^\(([\d,]*?),?\)$/, "[$1]")
    .replace(/^\d+([x×]\d+)+$/, (shape) => `[${shape.replace(/[x×]/g, ",")}]`);
  const [, dtype = text, shape] = /^([^[]*)(\[[^\]'"]*\]?)$/.exec(text) ?? [];
  return [dtype, shape];
}

/** A shape that is not closed matches any that starts so. */
function typeTerm(word: string, index: Index): Term {
  const [dtype, shape = ""] = asType(word);
  const fits = Uint8Array.from(
    index.details.data.types,
    ([text, its, extents]) =>
      +((!dtype || its.toLowerCase() === dtype) && (extents.startsWith(shape) || text === word)),
  );
  return { kind: "property", test: (row) => index.anyValue(row, index.details.values.type, fits) };
}

/** The page keeps only the end of a file's path, so a pasted path may be longer or shorter. */
function filesNamed(name: string, index: Index): string[] {
  const files = [...index.details.activeLines.keys()];
  const path = name.replaceAll("\\", "/");
  const exact = files.filter((file) => file.toLowerCase() === path);
  if (exact.length) return exact;
  return files.filter((file) => {
    const lower = file.toLowerCase();
    return lower.endsWith(`/${path}`) || path.endsWith(`/${lower}`);
  });
}

function lineTerm(word: string, index: Index): Term {
  const { frames, activeLines } = index.details;
  const [, name, line] = /^(.*?)(?::(\d+))?$/s.exec(word)!;
  const files = new Set(name ? filesNamed(name, index) : activeLines.keys());
  const hit = new Uint8Array(frames.length);
  for (const [at, frame] of frames.entries()) {
    const isHere = files.has(frame.file) && (!line || frame.line === +line);
    hit[at] = +(isHere || (frame.caller !== NONE && hit[frame.caller]));
  }
  const { equations, details } = index;
  return { kind: "line", test: (row) => hit[details.ops.frame[equations[row]]] === 1 };
}

/** A path's steps must be whole keys. A leaf's is exact. */
function nameTerm(word: string, index: Index, kind: "name" | "place"): Term {
  const keys = keysOf(word);
  const whole = `/${keys.join("/")}/`;
  const isLeaf = kind === "name" && keys.length > 1 && index.leafNames.has(whole);
  const isPath = !isLeaf && keys.length > (kind === "place" ? 0 : 1);
  if (!isPath) {
    const fits = (name: Name) => (isLeaf ? name.keys === whole : contains(name.text, word));
    return { kind, test: called(fits, index, kind) };
  }
  // An index belongs with the key before it.
  const steps = keys
    .join("/")
    .split(/\/(?!\d+(?:\/|$))/)
    .map((step) => `/${step}/`);
  const tests = steps.map((step) => called((name) => name.keys.includes(step), index, kind));
  if (steps.length === 1) return { kind, test: tests[0] };
  const { names, titles, scene, operations, ends } = index;
  // A module's own path skips no module: `Net/Dense_0` is not `Net/Block_0/Dense_0`.
  const isExact = index.modules.some((module) => module.keys.endsWith(whole));
  const module = scene.strings.indexOf("module");
  const onward = (row: number, done: number) => {
    // Source that only mentions a name is no step.
    const isLeaf = !operations[row] && ends[row + 1] > ends[row];
    if (!(scene.cards.named[row] || isLeaf) || !tests[done](row)) return done;
    const title = names[titles[row]]?.keys ?? "";
    return Math.max(done + 1, stepsIn(title, steps, done, isExact));
  };
  const advance = (row: number, done: number) => {
    const now = onward(row, done);
    const isSkipped =
      isExact &&
      now === done &&
      scene.cards.subkind[row] === module &&
      !steps[done].startsWith(names[titles[row]].keys);
    return isSkipped ? onward(row, 0) : now;
  };
  return { kind, steps: steps.length, advance };
}

/** How many steps are done after a name that may hold several, as a parameter's does. */
function stepsIn(keys: string, steps: string[], done: number, isExact: boolean): number {
  let most = done;
  for (let at = keys.indexOf(steps[done]); at !== NONE; at = keys.indexOf(steps[done], at + 1)) {
    let [now, end] = [done, at];
    for (; now < steps.length; now++) {
      const next = keys.indexOf(steps[now], end);
      if (next === NONE || (isExact && next !== end)) break;
      end = next + steps[now].length - 1;
    }
    most = Math.max(most, now);
  }
  return most;
}

/** Whether a card has a name that fits. A place must be a group, and no value's name counts. */
function called(fits: (name: Name) => boolean, index: Index, kind: "name" | "place"): Test {
  const flags = Uint8Array.from(index.names, (name) => +fits(name));
  const { titles, details, valueNames, operations, scene } = index;
  const { named, alias } = scene.cards;
  const isCalled = (row: number) => flags[titles[row]] === 1 || flags[alias[row]] === 1;
  return kind === "place"
    ? (row) => named[row] === 1 && isCalled(row)
    : (row) =>
        isCalled(row) ||
        (operations[row] === 1 && index.anyValue(row, details.values.name, flags, valueNames));
}

/** `block_1` is in `block_1.attn`, but not in `block_12`. */
function contains(text: string, word: string): boolean {
  const isNumbered = /\d$/.test(word);
  for (let at = text.indexOf(word); at !== NONE; at = text.indexOf(word, at + 1))
    if (!isNumbered || !/\d/.test(text.charAt(at + word.length))) return true;
  return false;
}
