// Reading a query. Each word is one condition on a card, so their order does not matter.
import { NONE } from "../model/data";
import { keysOf } from "./index";
import type { Index, Name } from "./index";

export const PASSES = ["forward", "backward", "recompute"];

export interface Term {
  /**
   * A `name` is met by the match or by something around it, a `place` only by something around it,
   * a `line` by either but asks for operations, and a `property` by the match alone.
   */
  kind: "name" | "place" | "line" | "property";
  test(row: number): boolean;
}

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
    else if (field === "in") query.terms.push(...nameTerms(value, index, "place"));
    else if (field === "line") query.terms.push(lineTerm(value, index));
    else query.terms.push(...nameTerms(value, index, "name"));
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

/** A path gives one term for each of its steps, which must be whole keys. A leaf's is exact. */
function nameTerms(word: string, index: Index, kind: "name" | "place"): Term[] {
  const keys = keysOf(word);
  const isPath = keys.length > 1 || (kind === "place" && keys.length > 0);
  // An index belongs with the key before it.
  const steps = keys.join("/").split(/\/(?!\d+(?:\/|$))/);
  const whole = `/${keys.join("/")}/`;
  let tests = steps.map((step) => (name: Name) => name.keys.includes(`/${step}/`));
  if (!isPath) tests = [(name) => contains(name.text, word)];
  else if (kind === "name" && index.leafNames.has(whole)) tests = [(name) => name.keys === whole];
  return tests.map((fits) => {
    const flags = Uint8Array.from(index.names, (name) => +fits(name));
    const { titles, details, valueNames, operations, scene } = index;
    const { named, alias } = scene.cards;
    const isCalled = (row: number) => flags[titles[row]] === 1 || flags[alias[row]] === 1;
    const test =
      kind === "place"
        ? (row: number) => named[row] === 1 && isCalled(row)
        : (row: number) =>
            isCalled(row) ||
            (operations[row] === 1 && index.anyValue(row, details.values.name, flags, valueNames));
    return { kind, test };
  });
}

/** `block_1` is in `block_1.attn`, but not in `block_12`. */
function contains(text: string, word: string): boolean {
  const isNumbered = /\d$/.test(word);
  for (let at = text.indexOf(word); at !== NONE; at = text.indexOf(word, at + 1))
    if (!isNumbered || !/\d/.test(text.charAt(at + word.length))) return true;
  return false;
}
