// Values for a field that come from its schema alone.
import fc from 'fast-check';
import { z } from 'zod';
import type { Json } from '../../basics/json.js';

type JsonSchema = z.core.JSONSchema.BaseSchema;

const ROUND_NUMBERS = [1, 2, 10, 100, 1000, 10_000, 100_000, 1_000_000, 1_000_000_000, 0, -1, 0.5];

/** For the formats whose pattern, if they have one, gives nothing that a person would write. */
const FORMATS: Record<string, string[]> = {
  email: ['a@example.com', 'b@other.test'],
  uri: ['https://example.com/a', 'http://other.test/'],
  hostname: ['example.com', 'other.test'],
  uuid: ['00000000-0000-4000-8000-000000000001', '00000000-0000-4000-8000-000000000002'],
  date: ['2030-01-01', '2031-06-15', '2020-01-01'],
  'date-time': ['2030-01-01T12:00:00Z', '2031-06-15T00:00:00Z', '2020-01-01T12:00:00Z'],
  time: ['12:00:00', '03:00:00'],
  duration: ['PT1H', 'P400D'],
  emoji: ['🙂'],
  jwt: ['eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.e30.c2ln'],
  credit_card: ['4242424242424242', '5555555555554444'],
  iban: ['GB82WEST12345698765432', 'DE89370400440532013000'],
};

const LOOKAROUND = /\(\?<?[=!](?:\\.|\[(?:\\.|[^\]\\])*\]|\([^()]*\)|[^()\\[])*\)|\\b/g;

/** Texts that match a pattern without its lookarounds. The schema itself then picks those that it takes. */
function matching(pattern: string): string[] {
  try {
    const plain = new RegExp(pattern.replace(LOOKAROUND, ''), pattern.includes('\\p{') ? 'u' : '');
    return (['xsmall', 'small', 'medium'] as const).flatMap((size) =>
      fc.sample(fc.noBias(fc.stringMatching(plain, { size })), { seed: 1, numRuns: 40 }),
    );
  } catch {
    return []; // The pattern has something that cannot be generated, such as a backreference.
  }
}

function texts({ format = '', pattern, allOf = [], minLength = 0 }: JsonSchema): string[] {
  const patterns = [pattern, ...allOf.map((each) => each.pattern)].filter((each) => each !== undefined);
  const matches = patterns.map((each) => matching(each).sort((a, b) => a.length - b.length));
  // A text that has to start one way and end another is made of the shortest match of each.
  const joined = matches.map(([shortest = '']) => shortest).join('a'.repeat(minLength));
  const padded = ['a', 'b', 'A', '1'].map((letter) => letter.repeat(Math.max(1, minLength)));
  return [...(FORMATS[format] ?? []), ...padded, ...matches.flat(), joined, ''];
}

function numbers({ minimum, maximum, exclusiveMinimum, exclusiveMaximum, multipleOf }: JsonSchema): number[] {
  const bounds = [minimum, exclusiveMinimum, maximum, exclusiveMaximum].filter(
    (bound): bound is number => typeof bound === 'number' && Math.abs(bound) < Number.MAX_SAFE_INTEGER,
  );
  const middle = bounds.reduce((sum, bound) => sum + bound, 0) / (bounds.length || 1);
  const near = [...bounds, ...bounds.flatMap((bound) => [bound + 1, bound - 1]), middle];
  const all = [1, ...near, ...ROUND_NUMBERS];
  return multipleOf ? all.map((each) => Number((Math.ceil(each / multipleOf) * multipleOf).toFixed(9))) : all;
}

/** Of texts, a few are enough: they mean nothing to the tools. */
const MOST_TEXTS = 3;

function remembered<Value>(make: (schema: z.core.$ZodType) => Value) {
  const made = new WeakMap<z.core.$ZodType, Value>();
  return (schema: z.core.$ZodType): Value => {
    const value = made.get(schema) ?? make(schema);
    made.set(schema, value);
    return value;
  };
}

export const constraintsOf = remembered((schema): JsonSchema => z.toJSONSchema(schema, { io: 'input' }));

/** Values that the schema of a text or a number takes, the simplest first. There may be none. */
export const examplesOf = remembered((schema): Json[] => {
  const json = constraintsOf(schema);
  const fitting = (values: Json[]) => [...new Set(values)].filter((value) => z.validate(schema, value));
  return schema._zod.def.type === 'number' ? fitting(numbers(json)) : fitting(texts(json)).slice(0, MOST_TEXTS);
});
