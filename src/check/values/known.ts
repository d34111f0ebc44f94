import { isObject, type Json, type JsonObject, parseJson } from '../../basics/json.js';

export type Scalar = string | number;

/** How many values of each kind are kept. A value that is seen often is kept often, and so is drawn more often. */
const KEPT = 300;
const LONGEST_TEXT = 2000;

const NUMBER = /(?<![\w.-])-?\d+(?:[,_]\d{3})*(?:\.\d+)?(?![\w-])/g;
const TOKEN = /(?<=["'`])[^"'`\s][^"'`\n]{0,80}(?=["'`])|[\p{L}\p{N}/~+#](?:[^\s"'`,;()<>]*[\p{L}\p{N}/])?/gu;
/** An ordinary word, as opposed to an id, a code, an address or a path. */
const WORD = /^\p{L}\p{Ll}*$/u;

/** A list that forgets its oldest items. */
export function keep<Item>(list: Item[], item: Item): void {
  if (list.push(item) > 2 * KEPT) list.splice(0, KEPT);
}

/** The values that a model could have read, sorted by how likely each is to mean something to a tool. */
export class Known {
  readonly numbers: number[] = [];
  readonly names: string[] = [];
  readonly words: string[] = [];
  readonly objects: JsonObject[] = [];
  /** The values that stood under each key. */
  readonly byKey = new Map<string, Json[]>();

  /** Takes in data, such as the world or a result. */
  add(value: Json, key = ''): void {
    if (Array.isArray(value)) for (const item of value) this.add(item, key);
    else if (isObject(value)) this.addObject(value, key);
    else if (typeof value === 'number') this.addScalar(value, key);
    else if (typeof value === 'string' && value.length <= LONGEST_TEXT) {
      const held = /^[[{]/.test(value) ? parseJson(value) : undefined;
      if (held) this.add(held, key);
      else if (!/\s/.test(value)) this.addScalar(value, key);
      else this.addPhrase(value, key);
    }
  }

  /** Takes in prose, such as a prompt or the reason of a veto. */
  addText(whole: string): void {
    const text = whole.slice(0, LONGEST_TEXT);
    for (const [digits] of text.matchAll(NUMBER)) keep(this.numbers, Number(digits.replace(/[,_]/g, '')));
    for (const [token] of text.matchAll(TOKEN))
      keep(WORD.test(token) || /^[\d.]+$/.test(token) ? this.words : this.names, token);
  }

  /** A short one, such as a person's name, may also be wanted whole. */
  private addPhrase(text: string, key: string): void {
    if (key || text.split(' ').length <= 3) this.addScalar(text, key);
    this.addText(text);
  }

  private addObject(object: JsonObject, key: string): void {
    keep(this.objects, object);
    for (const [name, inner] of Object.entries(object)) {
      // An inner object may be a table whose keys are ids.
      if (key || !/^\p{L}+$/u.test(name)) keep(this.names, name);
      this.add(inner, name);
    }
  }

  private addScalar(value: Scalar, key: string): void {
    keep<Scalar>(typeof value === 'number' ? this.numbers : this.names, value);
    if (!key) return;
    if (!this.byKey.has(key)) this.byKey.set(key, []);
    keep(this.byKey.get(key) ?? [], value);
  }
}
