import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';
import { expect, test } from 'vitest';
import { loadAgent } from '../../dist/esm/worker/agent-folder.js';
import { cliIn, node, ROOT, writeFiles } from '../support/cli.js';
import { Lab, unique } from '../support/lab.js';
import { olderServer, REVISIONS, says } from '../support/mcp-http.js';
import { env, project } from '../support/project.js';
import { callsOf } from '../support/shop.js';

const FILESYSTEM = createRequire(import.meta.url).resolve('@modelcontextprotocol/server-filesystem/dist/index.js');
const script = (name) => `node "${path.join(ROOT, 'test/support', name)}"`;
const LISTING = `${script('mcp-listing-server.mjs')} listed.json`;
const SECRET = 'sk-4f9a0c77e1b2d3';

async function init(server, files, variables) {
  const { dir, cli, queue } = project(files, variables);
  const folder = path.join(dir, 'guard');
  return {
    ...(await cli('init', 'guard', '--from-mcp', server)),
    dir,
    folder,
    written: () => ['agent.ts', 'tools.ts'].map((file) => fs.readFileSync(path.join(folder, file), 'utf8')).join(''),
    /** Runs the folder from another working directory, and gives each call's status and result. */
    async run(calls, more = {}) {
      writeFiles(folder, { 'script.json': [{ calls }, 'Done.'] });
      const id = unique('run');
      const ran = await cliIn(folder, { ...env, ...more })('run', '.', 'Go.', '--id', id, ...queue);
      if (ran.status !== 0) return ran.stderr;
      const { client } = await Lab.open();
      return callsOf(await client.trace(id)).map(({ status, result }) => [status, result]);
    },
  };
}

const tool = (name, properties = {}, more = {}) => ({ name, inputSchema: { type: 'object', properties, ...more } });
const text = { type: 'string' };

test("the filesystem server's folder compiles and runs, with every tool a write", async () => {
  const made = await init(`node "${FILESYSTEM}" files`, { 'files/a.txt': 'milk' });
  expect(made.stderr).not.toContain('Left out');
  const { tools } = await loadAgent(made.folder);
  expect(Object.keys(tools)).toEqual(expect.arrayContaining(['read_text_file', 'write_file', 'edit_file']));
  expect(new Set(Object.values(tools).map(({ effect }) => effect))).toEqual(new Set(['write']));
  expect(made.written()).toContain('paths: z.array(z.string()).min(1)');

  const file = path.join(made.dir, 'files/a.txt');
  const calls = await made.run([
    { tool: 'edit_file', args: { path: file, edits: [{ oldText: 'milk', newText: 'tea' }] } },
    { tool: 'write_file', args: { path: file } },
  ]);
  expect(calls.map(([status]) => status)).toEqual(['done', 'invalid']);
  expect(fs.readFileSync(file, 'utf8')).toBe('tea');

  writeFiles(made.dir, { 'package.json': { type: 'module' } });
  fs.mkdirSync(path.join(made.dir, 'node_modules'));
  fs.symlinkSync(ROOT, path.join(made.dir, 'node_modules/loop-veto'));
  for (const name of ['zod', '@types']) {
    fs.symlinkSync(path.join(ROOT, 'node_modules', name), path.join(made.dir, 'node_modules', name));
  }
  const flags = '--noEmit --strict --skipLibCheck --module nodenext guard/tools.ts'.split(' ');
  const compiled = await node([path.join(ROOT, 'node_modules/typescript/bin/tsc'), ...flags], { cwd: made.dir });
  expect(compiled).toMatchObject({ status: 0, stdout: '' });
});

test.for(['mcp-server.mjs', 'mcp-modern-server.mjs'])('it reads the schemas of %s on stdio', async (name) => {
  expect((await init(script(name))).written()).toContain('quantity: z.number().gt(0),');
});

test.for(REVISIONS)('it writes a plain URL of a server of revision %s', async ([, serve]) => {
  const { url } = await serve();
  const made = await init(url);
  expect(made.written()).toContain(`url: '${url}'`);
  expect(Object.keys((await loadAgent(made.folder)).tools)).toEqual(['order']);
});

test("the server's text stays text, and tools that cannot be taken as they are get a line each", async () => {
  const nasty = `'"\`\${process.exit(7)} */ \\' \\\n\u2028\u202e\x1b[2J\u{e0041} $& }); throw 1; //`;
  const listed = [
    { ...tool(nasty, { [nasty]: { enum: [nasty], description: nasty, default: nasty } }), description: nasty },
    tool('orders.create', { sku: { ...text, pattern: '^(a+)+$' } }),
    tool('orders_create'),
    tool('default'),
    { description: 'No name.' },
    tool('orders_create', { twin: text }),
    tool('tree', { child: { $ref: '#' } }),
    tool('remote', { a: { $ref: 'other.json' } }),
    tool('odd', { a: { type: 'date' } }),
    tool('proto', JSON.parse('{ "__proto__": {} }')),
    { name: 'list', inputSchema: { type: 'array' } },
    { ...tool('huge'), description: 'x'.repeat(600_000) },
  ];
  const made = await init(LISTING, { 'listed.json': listed });
  expect(made.stderr.split('\n').slice(1, 12)).toEqual([
    "Renamed 'orders.create' to orders_create_2, which providers accept.",
    'In orders_create_2, only the server checks: pattern.',
    "Renamed 'default' to tool_default, which providers accept.",
    'Left out tool number 5: it has no name.',
    "Left out 'orders_create': an earlier tool has that name.",
    "Left out 'tree': its schema refers to itself, or nests too deeply.",
    "Left out 'remote': its schema refers to 'other.json', which is not in it.",
    "Left out 'odd': its schema has the unknown type 'date'.",
    "Left out 'proto': its schema has a field named __proto__.",
    "Left out 'list': its arguments are not one object.",
    "Left out 'huge': the agent's descriptions and schemas would be too long.",
  ]);
  expect(made.stderr + made.written()).toMatch(/^[ -~\n]*$/);
  const [{ function: first }, { function: second }] = (await loadAgent(made.folder)).declared;
  expect(first.description).toBe(nasty);
  expect(first.parameters.properties).toEqual({
    [nasty]: { ...text, enum: [nasty], description: nasty, default: nasty },
  });
  expect(second.parameters.properties.sku.pattern).toBe('^(a+)+$');
  const calls = [
    { tool: first.name, args: { [nasty]: nasty } },
    { tool: 'orders_create_2', args: { sku: 'b' } },
  ];
  expect(await made.run(calls)).toEqual([
    ['done', JSON.stringify([nasty, { [nasty]: nasty }])],
    ['done', '["orders.create",{"sku":"b"}]'],
  ]);
});

test("a schema takes and refuses what the server's does", async () => {
  const point = { type: 'object', properties: { x: { type: 'integer' } }, required: ['x'] };
  const cases = [
    [{ type: 'integer', minimum: 1, exclusiveMaximum: 5 }, [1, 4], [0, 5, 1.5, '1']],
    [{ type: ['string', 'null'], maxLength: 2 }, ['ab', null], ['abc', 1]],
    [{ anyOf: [text, { type: 'null' }], default: null }, ['a', null], [1]],
    [{ ...text, anyOf: [{ maxLength: 1 }, { minLength: 3 }] }, ['a', 'abc'], ['ab', 1]],
    [{ enum: ['a', 2, null] }, ['a', 2, null], ['b']],
    [{ const: true }, [true], [false]],
    [{ type: 'array', items: { $ref: '#/$defs/point' }, maxItems: 1 }, [[{ x: 1 }]], [[{}], [{ x: 1 }, { x: 2 }]]],
    [{ allOf: [point, { properties: { y: text }, required: ['y'] }] }, [{ x: 1, y: '' }], [{ x: 1 }, { y: '' }]],
    [{ type: 'object', additionalProperties: text }, [{ a: '' }], [{ a: 1 }]],
    [{ ...point, additionalProperties: true }, [{ x: 1, z: [] }], [{ z: [] }]],
    [{ type: 'object' }, [{ a: [1] }], [1]],
    [{}, [1, { a: 1 }], []],
  ];
  const listed = cases.map(([a], index) => tool(`t${index}`, { a }, { $defs: { point } }));
  const { tools } = await loadAgent((await init(LISTING, { 'listed.json': listed })).folder);
  for (const [index, [, good, bad]] of cases.entries()) {
    const read = (a) => tools[`t${index}`].input.safeParse({ a }).data?.a;
    expect([index, good.map(read), bad.map(read)]).toEqual([index, good, bad.map(() => undefined)]);
  }
});

test('a secret in a command is read from the environment, and is not written even where the server quotes it', async () => {
  const secrets = [SECRET, 'hunter2', 'pw-77aa88bb', 'ghp_0123456789', 'amb-5566778899'];
  const flags = `--password hunter2 db://me:${secrets[2]}@db/shop --api-key=${secrets[3]} ${secrets[4]} --quiet`;
  const files = { 'listed.json': [{ ...tool('order'), description: `Uses ${SECRET} and ${secrets[2]}.` }] };
  const made = await init(`SHOP_KEY=${SECRET} ${LISTING} ${flags}`, files, { OTHER_TOKEN: secrets[4] });
  for (const secret of secrets) expect(made.written() + made.stderr).not.toContain(secret);
  const names = [...made.stderr.matchAll(/^Set (\w+)/gm)].map(([, name]) => name);
  expect(names).toEqual(['SHOP_KEY', 'MCP_ARG_4', 'MCP_ARG_5', 'MCP_ARG_6', 'MCP_ARG_7']);
  const calls = [{ tool: 'order', args: {} }];
  expect(await made.run(calls)).toContain('needs the environment variable MCP_ARG_4');
  expect(await made.run(calls, Object.fromEntries(names.map((name) => [name, SECRET])))).toEqual([
    ['done', '["order",{}]'],
  ]);
});

test('a URL that may hold a secret, and a token, are read from the environment', async () => {
  const LOOP_VETO_MCP_TOKEN = 'tok-99887766';
  const server = await olderServer(
    () => says('ok'),
    (_body, { url, headers }) =>
      url.includes(SECRET) && headers.authorization === `Bearer ${LOOP_VETO_MCP_TOKEN}`
        ? undefined
        : { status: 401, body: `No entry to ${url}` },
  );
  const MCP_URL = `${server.url}/${SECRET}`;
  const refused = await init(MCP_URL);
  expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining('HTTP 401') });
  const made = await init(MCP_URL, {}, { LOOP_VETO_MCP_TOKEN });
  expect(made.written() + made.stderr + refused.stderr).not.toMatch(new RegExp(`${SECRET}|${LOOP_VETO_MCP_TOKEN}`));
  const calls = [{ tool: 'order', args: { quantity: 1 } }];
  expect(await made.run(calls, { MCP_URL, LOOP_VETO_MCP_TOKEN })).toEqual([['done', 'ok']]);
});

test.for([
  ['', {}, 'needs the command'],
  ['node "a', {}, 'unclosed quote'],
  ['./no-such-server', {}, 'ENOENT'],
  ['http://', {}, 'URL of --from-mcp is not valid'],
  [LISTING, { 'listed.json': [] }, 'has no tool'],
  [LISTING, { 'guard/tools.ts': '' }, 'exists already'],
])('it writes nothing for bad input: %#', async ([server, files, message]) => {
  const made = await init(server, files);
  expect(made).toMatchObject({ status: 2, stderr: expect.stringContaining(message) });
  expect(fs.existsSync(path.join(made.folder, 'agent.ts'))).toBe(false);
});
