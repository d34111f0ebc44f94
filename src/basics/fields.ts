// The fields of a JSON value, at any depth.

import { isObject, type Json, same } from './json.js';

export type Path = readonly PropertyKey[];

export const valueAt = (value: unknown, path: Path): unknown =>
  path.reduce((inner, key) => (Object.hasOwn(Object(inner), key) ? Object(inner)[key] : undefined), value);

/** Where two values differ. A list whose length has changed counts as one field. */
export function changedPaths(before: unknown, after: unknown, path: Path = []): Path[] {
  if (before === after) return [];
  const areLists = Array.isArray(before) && Array.isArray(after) && before.length === after.length;
  if (!areLists && !(isObject(before) && isObject(after))) return same(before, after) ? [] : [path];
  return [...new Set([...Object.keys(before), ...Object.keys(after)])].flatMap((key) =>
    changedPaths(valueAt(before, [key]), valueAt(after, [key]), [...path, key]),
  );
}

/** The same fields by name, as in `items.0.price`. */
export const changedFields = (before: unknown, after: unknown): string[] =>
  changedPaths(before, after).map((path) => path.join('.'));

function withField(target: unknown, [key, ...rest]: Path, value: unknown): unknown {
  if (key === undefined) return value;
  const inner = withField(valueAt(target, [key]), rest, value);
  if (Array.isArray(target)) return Object.assign([...target], { [key]: inner });
  const { [key]: _, ...others } = Object(target);
  return inner === undefined ? others : { ...Object(target), [key]: inner };
}

/** A copy of `target` with these fields as `source` has them. One that `source` lacks is left out. */
export const copyFields = (target: Json, source: Json, paths: readonly Path[]): Json =>
  paths.reduce((copy, path) => withField(copy, path, valueAt(source, path)) as Json, target);
