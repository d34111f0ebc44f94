import { z } from 'zod';
import { messageOf, UsageError } from '../basics/errors.js';
import { isObject, type JsonObject } from '../basics/json.js';
import { withoutComputedDefaults } from './computed-defaults.js';

/** Lookaround and backreferences. Providers refuse a request whose tools have such a pattern. */
const UNPORTABLE = /\(\?<?[!=]|\\[1-9k]/;

/**
 * The JSON Schema of what `schema` accepts. A value is validated again after each replacement and is
 * stored as JSON, so a schema that transforms would apply twice, and a `Date` would come back as text.
 */
export function toJsonSchema(what: string, schema: z.ZodType): JsonObject {
  const mistake = mistakenFor(schema);
  if (mistake) throw new UsageError(`${what} must be a zod 4 schema, but it is ${mistake}`);
  try {
    const { $schema, ...accepted } = withoutComputedDefaults(schema, (isComputed) =>
      z.toJSONSchema(schema, {
        io: 'input',
        unrepresentable({ path, message }) {
          throw new Error(`${placeOf(path)}: ${message}`);
        },
        override({ zodSchema, jsonSchema, path }) {
          const { def } = zodSchema._zod;
          const overwrites = def.checks?.some((check) => check._zod.def.check === 'overwrite');
          if (def.type === 'pipe' || overwrites) throw new Error(`${placeOf(path)} transforms its input`);
          if (isComputed(zodSchema)) delete jsonSchema.default;
          dropUnportablePatterns(jsonSchema);
        },
      }),
    );
    return inlineRoot(JSON.parse(JSON.stringify(accepted)));
  } catch (error) {
    // zod fails with a TypeError when it meets a part that is not one of its schemas.
    throw new UsageError(
      error instanceof TypeError
        ? `${what} has a part that is no zod 4 schema${fieldOfStranger(schema)}, such as a zod 3 schema, or z.string without its ().`
        : `${what} must be a zod 4 schema that yields plain JSON unchanged (${messageOf(error)}). ` +
            'Convert, trim or parse values in the tool instead.',
    );
  }
}

/** The field at a path in a JSON Schema, such as `lines.sku` for `properties/lines/items/properties/sku`. */
function placeOf(path: readonly (string | number)[]): string {
  const fields = [];
  for (let index = 0; index < path.length; index++) if (path[index] === 'properties') fields.push(path[++index]);
  return fields.length > 0 ? `the field ${fields.join('.')}` : 'it';
}

/** The fields of a zod schema's definition that hold other schemas, apart from an object's `shape`. */
const INNER = ['innerType', 'element', 'options', 'items', 'valueType', 'left', 'right'];

/** The path of the first part that is no zod 4 schema. zod's own error does not say where it was. */
function strangerIn(part: unknown, seen = new Set<unknown>()): string[] | undefined {
  if (!isObject(part) || !isObject(part._zod) || !isObject(part._zod.def)) return [];
  if (seen.has(part)) return undefined;
  seen.add(part);
  const { def } = part._zod;
  const fields = Object.entries(isObject(def.shape) ? def.shape : {}).map(([key, inner]) => ({ at: [key], inner }));
  const others = INNER.flatMap((key) => def[key] ?? []).map((inner) => ({ at: [], inner }));
  for (const { at, inner } of [...fields, ...others]) {
    const rest = strangerIn(inner, seen);
    if (rest) return [...at, ...rest];
  }
  return undefined;
}

function fieldOfStranger(schema: z.ZodType): string {
  try {
    const path = strangerIn(schema)?.join('.');
    return path ? ` (the field ${path})` : '';
  } catch {
    return ''; // A recursive schema's getter may throw as well.
  }
}

/** What was given in place of a zod 4 schema, with the fix. */
function mistakenFor(given: unknown): string | undefined {
  if (!isObject(given)) return `${typeof given === 'function' ? 'a function' : String(given)}. Use z.object({ ... }).`;
  if ('_zod' in given) return undefined;
  if ('_def' in given) return "a zod 3 schema. Import z from 'zod/v4', or install zod 4.";
  if (typeof given.type === 'string') return 'a JSON Schema. Convert it with z.fromJSONSchema().';
  return '~standard' in given ? "another library's schema." : 'a plain object. Wrap it in z.object().';
}

/** Only the model's copy loses these patterns. zod still checks them. */
function dropUnportablePatterns(json: z.core.JSONSchema.BaseSchema): void {
  const portable = ({ pattern = '' }) => !UNPORTABLE.test(pattern);
  if (!portable(json)) delete json.pattern;
  if (json.allOf && !json.allOf.every(portable)) json.allOf = json.allOf.filter(portable);
  if (json.allOf?.length === 0) delete json.allOf;
  for (const pattern of Object.keys(json.patternProperties ?? {})) {
    if (!portable({ pattern })) delete json.patternProperties?.[pattern];
  }
}

/** zod moves a schema that has an `id` to `$defs`, but providers need the root to be the object itself. */
function inlineRoot(json: JsonObject): JsonObject {
  const { $ref, $defs, ...beside } = json;
  if (typeof $ref !== 'string' || !isObject($defs)) return json;
  const id = $ref.replace('#/$defs/', '').replaceAll('~1', '/').replaceAll('~0', '~');
  const { [id]: root, ...others } = $defs;
  if (!isObject(root) || root.$ref === $ref) return json;
  const recursive = JSON.stringify($defs).includes(JSON.stringify($ref));
  const kept = recursive ? $defs : others;
  return inlineRoot({ ...root, ...beside, ...(Object.keys(kept).length > 0 && { $defs: kept }) });
}
