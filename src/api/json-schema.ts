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
        override({ zodSchema, jsonSchema }) {
          const { def } = zodSchema._zod;
          const overwrites = def.checks?.some((check) => check._zod.def.check === 'overwrite');
          if (def.type === 'pipe' || overwrites) throw new Error('it transforms its input');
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
        ? `${what} has a part that is no zod 4 schema, such as a zod 3 schema, or z.string without its ().`
        : `${what} must be a zod 4 schema that yields plain JSON unchanged (${messageOf(error)}). ` +
            'Convert, trim or parse values in the tool instead.',
    );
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
