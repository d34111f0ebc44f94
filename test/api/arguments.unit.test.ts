// How a tool's schema is shown to the model, and how the model's arguments are read.
import { defineAgent } from 'loop-veto';
import { simulate } from 'loop-veto/testing';
import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { z as z3 } from 'zod/v3';

const agentWith = (input) => defineAgent({ name: 'a', instructions: '', tools: { act: { description: '', input } } });
const declared = (input) => agentWith(input).declared[0].function.parameters;

/** What reached the tool, and what the model was told. */
async function call(shape, args) {
  const ran = [];
  const { calls } = await simulate(agentWith(z.object(shape)), {
    replies: [{ calls: [{ tool: 'act', args }] }, 'Done.'],
    tools: { act: (given) => ran.push(given) },
  });
  return { ran, told: calls[0].result };
}

const note = z.string().optional();
const line = z.object({ sku: z.string(), cents: z.int().optional() });
const card = z.object({ kind: z.literal('card'), note });
const cash = z.object({ kind: z.literal('cash'), note: z.string().nullish(), till: note });

describe('arguments', () => {
  test.for([
    ['a misnamed key', { cents: z.int().optional() }, { amount: 5 }, 'amount: there is no such argument'],
    ['one in a list', { lines: z.array(line) }, { lines: [{ sku: 'a', cent: 5 }] }, 'lines.0.cent: there is no such'],
    ['one in a record', { by: z.record(z.string(), line) }, { by: { a: { sku: 'a', x: 1 } } }, 'by.a.x: there is no'],
    ['one in a union', { pay: z.union([card, cash]) }, { pay: { kind: 'card', till: 'a' } }, 'pay.till: there is no'],
    ['a key that every object inherits', {}, { toString: 1 }, 'toString: there is no such argument'],
    ['"false" coerced to true', { all: z.coerce.boolean() }, { all: 'false' }, 'would be read as true'],
    ['"" coerced to 0', { n: z.coerce.number() }, { n: '' }, 'would be read as 0'],
    ['digits that a number loses', { n: z.coerce.number() }, { n: '1290384756102938471' }, 'would be read as'],
    ['an object coerced to text', { s: z.coerce.string() }, { s: { a: 1 } }, 'would be read as'],
    ['a value that .catch() replaces', { n: z.int().catch(0) }, { n: 1.5 }, 'would be read as 0'],
    ['null for a required key', { s: z.string() }, { s: null }, 's: Invalid input: expected string'],
    ['null for a required, coerced key', { s: z.coerce.string() }, { s: null }, 's: '],
    ['null in a list', { all: z.array(note) }, { all: [null] }, 'all.0: '],
    ['a miss of a union', { p: z.union([z.literal('low'), z.int()]) }, { p: 'x' }, /"low"\) or \(expected number/],
    ['a miss of a tag', { p: z.discriminatedUnion('kind', [card, cash]) }, { p: { kind: 'x' } }, /card.*cash/],
    ['a bad key of a record', { by: z.record(z.string().max(2), z.int()) }, { by: { long: 1 } }, '<=2 characters'],
    ['a miss of a pattern that the model never saw', { d: z.iso.duration() }, { d: 'P' }, 'duration'],
  ])('are invalid with %s', async ([, shape, args, problem]) => {
    expect(await call(shape, args)).toEqual({
      ran: [],
      told: typeof problem === 'string' ? expect.stringContaining(problem) : expect.stringMatching(problem),
    });
  });

  test.for([
    ['null for an optional key', { note }, { note: null }, {}],
    ['null for a default', { n: z.int().default(1) }, { n: null }, { n: 1 }],
    ['null where null is allowed', { note: z.string().nullish() }, { note: null }, { note: null }],
    ['null for a coerced key', { note, n: z.coerce.number().optional() }, { note: null, n: null }, {}],
    ['a nested null', { lines: z.array(line) }, { lines: [{ sku: 'a', cents: null }] }, { lines: [{ sku: 'a' }] }],
    [
      'nulls in a union',
      { pay: z.union([card, cash]) },
      { pay: { kind: 'cash', note: null, till: null } },
      { pay: { kind: 'cash', note: null } },
    ],
    ['more keys in a loose object', { o: z.looseObject({}) }, { o: { a: 1 } }, { o: { a: 1 } }],
    ['a number as text', { n: z.array(z.coerce.number()) }, { n: ['12.50', '100', '3.0'] }, { n: [12.5, 100, 3] }],
    ['a boolean as text or a number', { b: z.array(z.coerce.boolean()) }, { b: ['true', 0] }, { b: [true, false] }],
    ['a tidied URL', { u: z.url({ normalize: true }) }, { u: 'https://A.test' }, { u: 'https://a.test/' }],
  ])('are read with %s', async ([, shape, args, read]) => {
    expect((await call(shape, args)).ran).toEqual([read]);
  });
});

describe('the declared schema', () => {
  test('is an inline object when the schema has an id', () => {
    const named = z.object({ cents: z.int() }).meta({ id: 'api/Refund' });
    const plain = declared(z.object({ cents: z.int() }));
    expect([declared(named), declared(named.describe('Mine.'))]).toEqual([plain, { ...plain, description: 'Mine.' }]);

    const tree = z.object({ kids: z.array(z.lazy(() => tree)) }).meta({ id: 'Tree' });
    expect(declared(tree)).toMatchObject({ type: 'object', $defs: { Tree: { type: 'object' } } });
  });

  test('keeps only the patterns that providers accept', () => {
    const text = JSON.stringify(
      declared(
        z.object({
          a: z.iso.duration().optional(),
          b: z
            .string()
            .regex(/^kept/)
            .regex(/(?<!x)y/),
          c: z.looseRecord(z.string().regex(/^(?!_)/), z.int()),
          pattern: z.string().describe('Such as (?=x).'),
        }),
      ),
    );
    expect(text.match(/\(\?<?[!=].|\^kept/g)).toEqual(['^kept', '(?=x']);
  });

  test('shows a fixed default, and no value for a computed one', async () => {
    const shape = {
      fixed: z.int().default(3),
      random: z.number().default(Math.random).describe('Any.'),
      at: z.number().default(() => Date.now()),
      day: z.string().prefault(() => new Date().toISOString().slice(0, 10)),
      deep: z.array(z.lazy(() => z.object({ id: z.uuid().default(() => crypto.randomUUID()) }))).optional(),
    };
    expect(JSON.stringify(declared(z.object(shape))).match(/"default":[^,]*/g)).toEqual(['"default":3']);
    const before = Date.now();
    expect((await call(shape, {})).ran[0].at).toBeGreaterThanOrEqual(before);
  });

  test.for([
    [z3.object({}), 'it is a zod 3 schema'],
    [{ item: z.string() }, 'Wrap it in z.object()'],
    [{ type: 'object', properties: {} }, 'z.fromJSONSchema()'],
    [z.object({ item: z3.string() }), 'has a part that is no zod 4 schema'],
    [z.object({ a: z.string(), lines: z.array(z.object({ sku: z3.string() })).optional() }), 'the field lines.sku'],
    [z.object({ a: z.string(), to: z.object({ city: z.string }) }), 'the field to.city'],
    [z.object({ to: z.object({ postcode: z.string().trim().min(1).optional() }) }), 'the field to.postcode transforms'],
    [z.object({ properties: z.array(z.object({ n: z.string().transform(Number) })) }), 'the field properties.n trans'],
    [z.object({ by: z.union([z.null(), z.object({ at: z.date() })]) }), 'the field by.at: Date'],
    [z.object({ item: z.string }), 'has a part that is no zod 4 schema'],
  ])('is refused with the cause, for mistake %#', ([input, cause]) => {
    expect(() => agentWith(input)).toThrow(cause);
  });
});
