// A default such as `.default(() => Date.now())` has no one value to tell the model, and the sandbox
// cannot compute it while the agent loads. zod hides the function in a getter, so it is found by trial.
import type { z } from 'zod';
import { isObject, same } from '../basics/json.js';

type Schema = z.core.$ZodType;
type DefaultDef = { defaultValue: unknown };

/** A date that differs from today in every field. */
const ANOTHER_TIME = Date.UTC(2001, 1, 3, 4, 5, 6, 7);

/** Runs `convert` while the computed defaults within `schema` are switched off. */
export function withoutComputedDefaults<T>(schema: Schema, convert: (isComputed: (part: Schema) => boolean) => T): T {
  const getters = new Map<object, PropertyDescriptor>();
  for (const part of partsOf(schema)) {
    const { def } = part._zod;
    const getter = Object.getOwnPropertyDescriptor(def, 'defaultValue');
    if (!getter?.get || !('defaultValue' in def) || !varies(def)) continue;
    getters.set(def, getter);
    Object.defineProperty(def, 'defaultValue', { value: null });
  }
  try {
    return convert((part) => getters.has(part._zod.def));
  } finally {
    for (const [def, getter] of getters) Object.defineProperty(def, 'defaultValue', getter);
  }
}

/** A schema and every schema inside it. */
function partsOf(root: Schema): Set<Schema> {
  const parts = new Set([root]);
  for (const part of parts) {
    const { def, parent, innerType } = part._zod as Schema['_zod'] & { innerType?: Schema };
    const fields = Object.values(Object.getOwnPropertyDescriptors(def)).flatMap(({ value }) => value);
    const shape = 'shape' in def && isObject(def.shape) ? Object.values(def.shape) : [];
    for (const inner of [parent, innerType, ...fields, ...shape]) if (inner?._zod?.def?.type) parts.add(inner);
  }
  return parts;
}

/** Reads a default twice, the second time under another clock. */
function varies(def: DefaultDef): boolean {
  const RealDate = Date;
  try {
    const first = def.defaultValue;
    globalThis.Date = class extends RealDate {
      static override now = () => ANOTHER_TIME;
      constructor(...given: unknown[]) {
        super(...((given.length > 0 ? given : [ANOTHER_TIME]) as [number]));
      }
    } as DateConstructor;
    return !same(first, def.defaultValue);
  } catch {
    return true;
  } finally {
    globalThis.Date = RealDate;
  }
}
