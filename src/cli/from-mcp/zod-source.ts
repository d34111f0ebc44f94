// Writes a JSON Schema as the zod source that a person would. `z.fromJSONSchema` would give the hooks no types.
import { valueAt } from '../../basics/fields.js';
import { isObject } from '../../basics/json.js';
import { block, keyOf, literal, quoted } from './literal.js';

type Schema = Record<string, unknown>;

/** A few references can stand for millions of parts. */
const MOST_PARTS = 5000;
const DEEPEST = 24;

/** The method that checks each keyword, by type. */
const BOUNDS = {
  string: { minLength: 'min', maxLength: 'max' },
  number: { minimum: 'min', maximum: 'max', exclusiveMinimum: 'gt', exclusiveMaximum: 'lt' },
  array: { minItems: 'min', maxItems: 'max' },
};
/** Keywords that narrow a value, and that only the server checks. A stranger's pattern could hang the workflow. */
const LEFT_TO_SERVER = [
  ...['pattern', 'format', 'multipleOf', 'uniqueItems', 'contains', 'not', 'if', 'propertyNames', 'minProperties'],
  ...['maxProperties', 'dependencies', 'dependentRequired', 'dependentSchemas', 'patternProperties', 'prefixItems'],
];

const isScalar = (value: unknown) => value === null || typeof value !== 'object';
const unionOf = (options: readonly string[]): string => {
  const [first = 'z.null()', ...others] = new Set(options.filter((option) => option !== 'z.null()'));
  const union = others.length > 0 ? `z.union([${[first, ...others].join(', ')}])` : first;
  return options.includes('z.null()') && union !== 'z.null()' ? `${union}.nullable()` : union;
};

/** The source of a tool's `input`, and the keywords that it does not check. Throws why a schema cannot be written. */
export function zodSource(root: unknown): { source: string; unchecked: string[] } {
  const unchecked = new Set<string>();
  let parts = 0;

  /** A schema with what its `$ref` and `allOf` name merged into it. */
  function flatten(given: unknown, depth: number): Schema {
    if (depth > DEEPEST) throw new Error('its schema refers to itself, or nests too deeply');
    if (++parts > MOST_PARTS) throw new Error(`its schema has over ${MOST_PARTS} parts`);
    if (given === true) return {};
    if (!isObject(given)) throw new Error('a part of its schema is no schema');
    const { $ref, allOf, ...own } = given;
    const others = [...($ref === undefined ? [] : [target($ref)]), ...(Array.isArray(allOf) ? allOf : [])];
    return [...others.map((other) => flatten(other, depth + 1)), own].reduce(merge);
  }

  function target(ref: unknown): unknown {
    const [start, ...steps] = String(ref).split('/');
    const path = steps.map((step) => decodeURIComponent(step).replaceAll('~1', '/').replaceAll('~0', '~'));
    const found = start === '#' ? valueAt(root, path) : undefined;
    if (found === undefined) throw new Error(`its schema refers to ${quoted(String(ref))}, which is not in it`);
    return found;
  }

  function merge(first: Schema, second: Schema): Schema {
    const merged = { ...first, ...second };
    for (const [key, value] of Object.entries(first)) {
      const other = merged[key];
      if (['description', 'title', 'default'].includes(key) || literal(value) === literal(other)) continue;
      if (key === 'required') merged[key] = [value, other].flat();
      else if (key === 'properties' && isObject(value) && isObject(other)) merged[key] = merge(value, other);
      else unchecked.add('allOf');
    }
    return merged;
  }

  function write(given: unknown, depth: number, isOptional = false): string {
    const schema = flatten(given, depth);
    const { description, pattern, format } = schema;
    // The model is told of these. A default is the server's to fill in, and often breaks its own schema.
    const told = Object.entries({ pattern, format }).filter(([, value]) => typeof value === 'string');
    const meta = Object.fromEntries('default' in schema ? [...told, ['default', schema.default]] : told);
    return [
      bare(schema, depth),
      isOptional ? '.optional()' : '',
      Object.keys(meta).length > 0 ? `.meta(${literal(meta)})` : '',
      typeof description === 'string' && description ? `.describe(${quoted(description)})` : '',
    ].join('');
  }

  function bare(schema: Schema, depth: number): string {
    for (const key of LEFT_TO_SERVER) if (key in schema) unchecked.add(key);
    const values = 'const' in schema ? [schema.const] : schema.enum;
    const nulls = schema.nullable === true ? ['z.null()'] : [];
    if (Array.isArray(values)) {
      if (values.length === 0 || !values.every(isScalar)) throw new Error('it has an enum that is empty or not plain');
      const texts = values.filter((value) => typeof value === 'string');
      const others = values.filter((value) => typeof value !== 'string');
      const literals = others.map((value) => (value === null ? 'z.null()' : `z.literal(${literal(value)})`));
      return unionOf([...(texts.length > 0 ? [`z.enum(${literal(texts)})`] : []), ...literals, ...nulls]);
    }
    const { anyOf, oneOf, description, default: _, ...common } = schema;
    const options = anyOf ?? oneOf;
    if (Array.isArray(options) && options.length > 0) {
      if (oneOf || schema.properties) unchecked.add(oneOf ? 'oneOf' : 'anyOf');
      if (!schema.properties) return unionOf(options.map((option) => write({ allOf: [common, option] }, depth + 1)));
    }
    const types = [schema.type ?? (schema.properties ? 'object' : schema.items ? 'array' : [])].flat();
    return types.length > 0 ? unionOf([...types.map((type) => ofType(type, schema, depth)), ...nulls]) : 'z.unknown()';
  }

  function ofType(type: unknown, schema: Schema, depth: number): string {
    const bounds = (methods: Record<string, string>) =>
      Object.entries(methods)
        .map(([keyword, method]) => (Number.isFinite(schema[keyword]) ? `.${method}(${schema[keyword]})` : ''))
        .join('');
    switch (type) {
      case 'string':
        return `z.string()${bounds(BOUNDS.string)}`;
      case 'number':
        return `z.number()${bounds(BOUNDS.number)}`;
      case 'integer':
        return `z.int()${bounds(BOUNDS.number)}`;
      case 'boolean':
      case 'null':
        return `z.${type}()`;
      case 'array': {
        const isTuple = Array.isArray(schema.items) || 'prefixItems' in schema;
        if (isTuple) unchecked.add('items');
        return `z.array(${write(isTuple ? true : (schema.items ?? true), depth + 1)})${bounds(BOUNDS.array)}`;
      }
      case 'object':
        return object(schema, depth);
      default:
        throw new Error(`its schema has the unknown type ${literal(type)}`);
    }
  }

  function object({ properties, required, additionalProperties, patternProperties }: Schema, depth: number): string {
    const needed = Array.isArray(required) ? required.map(String) : [];
    const all = { ...(isObject(properties) && properties) };
    for (const name of needed) if (!Object.hasOwn(all, name)) all[name] = true;
    const fields = Object.entries(all)
      .filter(([, inner]) => inner !== false)
      .map(([name, inner]) => `${keyOf(name)}: ${write(inner, depth + 1, !needed.includes(name))}`);
    // An argument that no rule expects is refused, unless the server asks for others or names no field of an object.
    const rest = patternProperties ? true : (additionalProperties ?? (depth > 0 && fields.length === 0));
    if (rest === false) return `z.object(${block(fields)})`;
    if (depth > 0 && fields.length === 0) return `z.record(z.string(), ${write(rest, depth + 1)})`;
    return `z.object(${block(fields)}).catchall(${write(rest, depth + 1)})`;
  }

  // In source, that key would set an object's prototype.
  if (JSON.stringify(root)?.includes('"__proto__"')) throw new Error('its schema has a field named __proto__');
  const schema = flatten(root ?? true, 0);
  if ((schema.type ?? 'object') !== 'object' || (!schema.properties && (schema.anyOf || schema.oneOf))) {
    throw new Error('its arguments are not one object');
  }
  for (const key of [...LEFT_TO_SERVER, 'anyOf', 'oneOf']) if (key in schema) unchecked.add(key);
  return { source: object(schema, 0), unchecked: [...unchecked] };
}
