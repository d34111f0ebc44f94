// Writes values that fit a schema, out of what a model knows.

import { z } from 'zod';
import { changedPaths, copyFields } from '../../basics/fields.js';
import { isObject, type Json, type JsonObject } from '../../basics/json.js';
import type { Dice } from '../dice.js';
import { constraintsOf, examplesOf } from './examples.js';
import type { Known } from './known.js';
import { variedNumber, variedText } from './variations.js';

type Schema = z.core.$ZodType;
type Path = readonly string[];

/** No value was found for a field. That is not certain to stay so where the field must agree with others. */
export class NoValue extends Error {
  constructor(
    readonly field: string,
    readonly isCertain: boolean,
  ) {
    super(`No value fits ${field}`);
  }
}

/** Below this depth, a recursive schema gets only what it must have. */
const DEEPEST = 5;
const ATTEMPTS = 30;
const ANYTHING = z.union([z.string(), z.number()]);

/**
 * The writer of one try. It mostly uses again what it has written, since calls only get in each other's way when they
 * name the same things.
 */
export class Writer {
  private readonly written = new Map<string, Json[]>();

  /** `oddness` is how often a value is varied. */
  constructor(
    private readonly dice: Dice,
    private readonly sources: readonly [Known, ...Known[]],
    private readonly oddness: number,
  ) {}

  /** A value that the schema takes, with most fields as `like` has them. Throws `NoValue` if it finds none. */
  write(schema: Schema, like?: Json): Json {
    let value: Json | undefined;
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      value = this.draw(schema, [], like);
      if (z.validate(schema, value)) return value ?? null;
    }
    throw new NoValue(z.safeParse(schema, value).error?.issues[0]?.path.join('.') ?? '', false);
  }

  /** A valid value with one field changed. Many fields get past the rules only one after another. */
  nudge(schema: Schema, value: Json): Json {
    const other = this.write(schema, this.dice.chance(0.3) ? value : undefined);
    const path = this.dice.pick(changedPaths(value, other));
    const nudged = path ? copyFields(value, other, [path]) : other;
    return z.validate(schema, nudged) ? nudged : other;
  }

  /** Undefined leaves the field out. */
  private draw(schema: Schema, path: Path, like: Json | undefined): Json | undefined {
    const { def } = (schema as z.core.$ZodTypes)._zod;
    const { dice } = this;
    switch (def.type) {
      case 'object':
        return this.object(def.shape, path, like);
      case 'array':
        return this.list(schema, def.element, path, like);
      case 'tuple':
        return def.items.map((item, index) => this.draw(item, path, Object(like)[index]) ?? null);
      case 'record': {
        const keys = def.keyType._zod.values ?? [this.draw(def.keyType, path, undefined)];
        const shape = Object.fromEntries([...keys].map((key) => [String(key), def.valueType]));
        return path.length > DEEPEST && !def.keyType._zod.values ? {} : this.object(shape, path, like);
      }
      case 'union': {
        const meant = dice.chance(0.8) && def.options.find((option) => z.validate(option, like));
        return this.draw(meant || (dice.pick(def.options) ?? z.never()), path, like);
      }
      case 'intersection': {
        const left = this.draw(def.left, path, like);
        const right = this.draw(def.right, path, isObject(left) ? like : left);
        return isObject(left) && isObject(right) ? { ...left, ...right } : right;
      }
      case 'optional':
      case 'default':
      case 'prefault':
      case 'nullable':
        if (path.length > DEEPEST || dice.chance(0.3)) return def.type === 'nullable' ? null : undefined;
        return this.draw(def.innerType, path, like);
      case 'readonly':
      case 'nonoptional':
      case 'catch':
        return this.draw(def.innerType, path, like);
      case 'lazy':
        return this.draw((schema as z.core.$ZodLazy)._zod.innerType, path, like);
      case 'enum':
      case 'literal':
      case 'null':
      case 'boolean': {
        const options = [...(schema._zod.values ?? [true, false])] as Json[];
        return like !== undefined && options.includes(like) && dice.chance(0.85) ? like : dice.pick(options);
      }
      case 'string':
      case 'template_literal':
      case 'number':
        return this.scalar(schema, path, like);
      case 'any':
      case 'unknown':
        return this.draw(ANYTHING, path, like);
      default:
        return undefined;
    }
  }

  private object(shape: Readonly<Record<string, Schema>>, path: Path, like: Json | undefined): JsonObject {
    // Fields that belong together, such as a flight's number and date, come from one object that has been seen.
    const seen = like ?? (this.dice.chance(0.4) ? this.objectWith(Object.keys(shape)) : undefined);
    const fields = Object.entries(shape).flatMap(([key, field]) => {
      const value = this.draw(field, [...path, key], isObject(seen) ? seen[key] : undefined);
      return value === undefined ? [] : [[key, value]];
    });
    return Object.fromEntries(fields);
  }

  private objectWith(keys: readonly string[]): JsonObject | undefined {
    const { objects } = this.dice.pick(this.sources);
    return this.dice.pick(objects.slice(-60).filter((object) => keys.some((key) => key in object)));
  }

  private list(schema: Schema, element: Schema, path: Path, like: Json | undefined): Json[] {
    const { dice } = this;
    const { minItems: least = 0, maxItems: most = Infinity } = constraintsOf(schema);
    const before: readonly Json[] = Array.isArray(like) ? like : [];
    const usual = before.length > 0 && dice.chance(0.7) ? before.length : dice.pick([1, 1, 1, 1, 2, 2, 2, 3, 0, 7]);
    const length = Math.max(least, Math.min(most, path.length > DEEPEST / 2 ? dice.below(2) : usual));
    const items: Json[] = [];
    while (items.length < (path.length > DEEPEST ? least : length)) {
      const twin = dice.chance(0.4) ? dice.pick(items) : undefined;
      items.push(twin ?? this.draw(element, [...path, ''], before[items.length]) ?? null);
    }
    return items;
  }

  private scalar(schema: Schema, path: Path, like: Json | undefined): Json {
    const { dice } = this;
    const key = path.findLast(Boolean) ?? '';
    const own = this.written.get(key) ?? [];
    const isNumber = schema._zod.def.type === 'number';
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      const again = attempt > 0 ? undefined : like !== undefined && dice.chance(0.8) ? like : undefined;
      const base = again ?? (dice.chance(0.5) ? dice.pick(own) : undefined) ?? this.recall(schema, key, isNumber);
      const value = dice.chance(this.oddness) ? this.varied(base, this.recall(schema, key, isNumber)) : base;
      if (typeof value !== (isNumber ? 'number' : 'string') || value === undefined) continue;
      if (!z.validate(schema, value)) continue;
      this.written.set(key, [...own, value]);
      return value;
    }
    const known = this.sources.flatMap(({ numbers, names }) => [...numbers, ...names]);
    const last = examplesOf(schema)[0] ?? known.find((value) => z.validate(schema, value));
    if (last === undefined) throw new NoValue(path.filter(Boolean).join('.'), true);
    return last;
  }

  /** A value that stood under this key, or any of this type, or one that the schema suggests. */
  private recall(schema: Schema, key: string, isNumber: boolean): Json | undefined {
    const { dice } = this;
    if (dice.chance(isNumber ? 0.2 : 0.08)) return dice.pick(examplesOf(schema));
    const withKey = dice.chance(0.7) ? dice.pick(this.sources.filter(({ byKey }) => byKey.has(key))) : undefined;
    if (withKey) return dice.pick(withKey.byKey.get(key) ?? []);
    const { numbers, names, words } = dice.pick(this.sources);
    if (isNumber) return dice.pick(numbers);
    return dice.pick([names, names, names, names, words, numbers.slice(-9).map(String)][dice.below(6)] ?? []);
  }

  private varied(value: Json | undefined, other: Json | undefined): Json | undefined {
    if (typeof value === 'number') return variedNumber(value, typeof other === 'number' ? other : 1, this.dice);
    return typeof value === 'string' ? variedText(value, String(other ?? 'x'), this.dice) : value;
  }
}
