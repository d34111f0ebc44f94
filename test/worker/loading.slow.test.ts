// Agent folders as projects lay them out, loaded in Node and in the sandbox.
import fs from 'node:fs';
import path from 'node:path';
import { createWorker, scriptedModel } from 'loop-veto/worker';
import { afterEach, expect, vi } from 'vitest';
import { writeFiles } from '../support/cli.js';
import { scratchFolder, test } from '../support/lab.js';
import { callsOf } from '../support/shop.js';

afterEach(() => vi.unstubAllEnvs());

const agentSource = ({ imports = '', instructions = "''", input = '{}', pre = '() => {}' }) => `
  import { defineAgent, note } from 'loop-veto';
  import { z } from 'zod';
  ${imports}
  export default defineAgent({
    name: 'loaded',
    instructions: ${instructions},
    tools: { act: { description: '', input: z.object(${input}) } },
    hooks: [{ name: 'probe', pre: ${pre} }],
  });`;

const toolsSource = (imports = '', act = '(args) => args') => `
  import { defineTools } from 'loop-veto/worker';
  import agent from './agent.js';
  ${imports}
  export default defineTools(agent, { act: ${act} });`;

const project = (files) =>
  writeFiles(path.join(scratchFolder(), 'my app!'), { 'agent/tools.ts': toolsSource(), ...files });

const workerFor = (lab, dir, calls = [{}], options = {}) =>
  createWorker({
    ...lab.base,
    agents: [path.join(dir, 'agent')],
    model: scriptedModel([...calls.map((args) => ({ calls: [{ tool: 'act', args }] })), 'Done.']),
    taskQueue: lab.name,
    ...options,
  });

async function traceOf(lab, ...setup) {
  const worker = await workerFor(lab, ...setup);
  const { id } = await worker.runUntil(async () =>
    (await lab.client.start('loaded', { prompt: 'Go.', taskQueue: lab.name })).result(),
  );
  return lab.client.trace(id);
}

/** Evaluated in Node and in the sandbox, which must agree. */
const probe = () => {
  const attempt = (run) => {
    try {
      return run();
    } catch {
      return 'threw';
    }
  };
  const original = { at: new Date(5), map: new Map([['a', [1]]]), set: new Set([2]), list: [{ n: null }] };
  const copy = structuredClone(Object.assign(original, { self: original }));
  return JSON.stringify([
    ['', 'a', 'a\n', 'abc', '\xff\0\xfe\x80', '€'].map((text) => attempt(() => btoa(text))),
    ['', 'YQ==', 'YQ', 'YW I=', '/wD+gA==', 'Y', 'YQ=', 'Y_8='].map((text) => attempt(() => atob(text))),
    [copy.at, [...copy.map], [...copy.set], copy.list, copy.self === copy, copy.list[0] === original.list[0]],
    attempt(() => structuredClone({ run() {} })),
    [globalThis.process?.env.LOOP_VETO_TEST_UNSET ?? 'fallback', process.env.NODE_ENV],
  ]);
};

test('the sandbox agrees with Node on globals, zod formats and text files, with no cache to write', async ({ lab }) => {
  const dir = project({
    'a-file': '',
    'tsconfig.json': { extends: 'not-installed/tsconfig.json' },
    'agent/prompt.md': '\uFEFF# Rôle\nimport `nothing`, "please".',
    'agent/agent.ts': agentSource({
      imports: "import prompt from './prompt.md';",
      input: '{ data: z.base64(), token: z.jwt(), at: z.number().default(() => Date.now()) }',
      pre: `() => note(JSON.stringify(prompt) + (${probe})())`,
    }),
  });
  vi.stubEnv('XDG_CACHE_HOME', path.join(dir, 'a-file'));
  const args = { data: 'aGVsbG8=', token: `${btoa('{"alg":"HS256","typ":"JWT"}')}.e30.c2ln` };
  const [call] = callsOf(await traceOf(lab, dir, [args]));
  expect(JSON.parse(call.result)).toEqual({ ...args, at: expect.any(Number) });
  expect(call.hooks[0].note).toBe(JSON.stringify('# Rôle\nimport `nothing`, "please".') + probe());
});

test('a random default differs from call to call, also after a replay', async ({ lab }) => {
  const input = '{ id: z.uuid().default(() => crypto.randomUUID()), n: z.number().default(() => Math.random()) }';
  const dir = project({ 'agent/agent.ts': agentSource({ input }) });
  const calls = callsOf(await traceOf(lab, dir, [{}, {}, {}], { maxCachedWorkflows: 0 }));
  expect(new Set(calls.flatMap((call) => Object.values(JSON.parse(call.result)))).size).toBe(6);
});

test("a hook's errors are errors as in Node, with their stacks", async ({ lab }) => {
  const pre = `() => {
    class Own extends Error {}
    const errors = [new Error(), new Error('plain'), new Own(), new TypeError('built in')];
    const stacks = errors.slice(1).map((error) => error.stack.includes('agent.ts'));
    return note(JSON.stringify([errors.map((error) => error instanceof Error), errors[2] instanceof Own, stacks]));
  }`;
  const [call] = callsOf(await traceOf(lab, project({ 'agent/agent.ts': agentSource({ pre }) }), [{}]));
  expect(JSON.parse(call.hooks[0].note)).toEqual([[true, true, true, true], true, [true, true, true]]);
});

test("imports follow tsconfig's paths, also after they change, and other code keeps its own zod", async ({ lab }) => {
  const paths = (folder) => ({ compilerOptions: { paths: { '@/*': [`./${folder}/*`] } } });
  const dir = project({
    'tsconfig.json': '{ "extends": "./base.json", /* as tsc allows */ }',
    'base.json': paths('old'),
    'old/limit.ts': 'export const LIMIT = 5;',
    'new/limit.ts': 'export const LIMIT = 3;',
    'node_modules/zod/package.json': { name: 'zod', version: '3.0.0' },
    'node_modules/zod/index.js': 'exports.z = { installed: true };',
    'node_modules/library/index.js': "exports.inLibrary = require('zod').z.installed;",
    'both.ts': "import { z } from 'zod'; export const installed = 'installed' in z;",
    'agent/agent.ts': agentSource({
      imports:
        "import { LIMIT } from '@/limit'; import { installed } from '../both.js'; import { inLibrary } from 'library';",
      pre: '() => note([LIMIT, installed, inLibrary].join())',
    }),
    'agent/tools.ts': toolsSource("import { installed } from '../both.js';", '() => String(installed)'),
  });
  const seen = async () => callsOf(await traceOf(lab, dir)).flatMap((call) => [call.hooks[0].note, call.result]);
  expect(await seen()).toEqual(['5,false,true', 'true']);
  writeFiles(dir, { 'base.json': paths('new') });
  expect(await seen()).toEqual(['3,false,true', 'true']);
});

test('Node and the sandbox both load a .ts file, and not a stale .js file beside it', async ({ lab }) => {
  const imports = "import { a } from '../a.js'; import { b } from '../b'; import { c } from '@/c.js';";
  const modules = (extension) =>
    Object.fromEntries([...'abc'].map((name) => [`${name}.${extension}`, `export const ${name} = '${extension}';`]));
  const dir = project({
    'tsconfig.json': { compilerOptions: { paths: { '@/*': ['./*'] } } },
    'agent/agent.ts': agentSource({ imports, pre: '() => note([a, b, c].join())' }),
    'agent/tools.ts': toolsSource(imports, '() => [a, b, c].join()'),
    ...modules('js'),
    ...modules('ts'),
  });
  const [{ hooks, result }] = callsOf(await traceOf(lab, dir));
  expect([hooks[0].note, result]).toEqual(['ts,ts,ts', 'ts,ts,ts']);
});

test('a JavaScript file may not import a .js file that lies beside a .ts file, as only Node would load it', async ({
  lab,
}) => {
  const dir = project({
    'package.json': { type: 'module' },
    'rules.js': "export { LIMIT } from './limits.js';",
    'limits.js': 'export const LIMIT = 5;',
    'limits.ts': 'export const LIMIT = 5000;',
    'agent/agent.ts': agentSource({
      imports: "import { LIMIT } from '../rules.js';",
      pre: '() => note(String(LIMIT))',
    }),
    'agent/tools.ts': toolsSource("import { LIMIT } from '../rules.js';", '() => String(LIMIT)'),
  });
  const seen = async () => callsOf(await traceOf(lab, dir)).flatMap((call) => [call.hooks[0].note, call.result]);
  await expect(seen()).rejects.toThrow(/rules\.js imports .*limits\.js.*limits\.ts/);
});

test('a worker does not start if agent.ts reads a variable that is set, even with a fallback', async ({ lab }) => {
  const imports = 'let cap = 1000; try { cap = Number(globalThis.process?.env.CAP ?? cap); } catch {}';
  const dir = project({ 'agent/agent.ts': agentSource({ imports, instructions: 'String(cap)' }) });
  const cache = scratchFolder();
  vi.stubEnv('XDG_CACHE_HOME', cache);
  vi.stubEnv('CAP', 'five-is-secret');
  const refusal = /agent\.ts runs in the workflow sandbox.*process\.env\.CAP cannot be read/;
  await expect(workerFor(lab, dir)).rejects.toThrow(refusal);

  const bundles = path.join(cache, 'loop-veto/bundles');
  const stored = path.join(bundles, fs.readdirSync(bundles)[0]);
  const { mtimeMs } = fs.statSync(stored);
  await expect(workerFor(lab, dir)).rejects.toThrow(refusal);
  expect([fs.statSync(stored).mtimeMs, fs.readFileSync(stored).includes('five-is-secret')]).toEqual([mtimeMs, false]);
});

test('a worker that does not start names the file and the cause', async ({ lab }) => {
  const clock = project({ 'agent/agent.ts': agentSource({ instructions: 'new Date().toISOString()' }) });
  await expect(workerFor(lab, clock)).rejects.toThrow(/agent\.ts runs in the workflow sandbox, where the clock/);

  const utf16 = project({
    'agent/prompt.txt': Buffer.from('\uFEFFHello.', 'utf16le'),
    'agent/agent.ts': agentSource({ imports: "import prompt from './prompt.txt';", instructions: 'prompt' }),
  });
  await expect(workerFor(lab, utf16)).rejects.toThrow('prompt.txt is not text in UTF-8');
});

test.for([
  ['reads a file', "import { readFileSync } from 'node:fs';", "readFileSync('package.json', 'utf8')"],
  ['reads a file that is elsewhere', "import { readFileSync } from 'node:fs';", "readFileSync('prompt.md', 'utf8')"],
  ['makes its path', "import path from 'node:path';", "path.join('a', 'prompt.md')"],
  ['imports another kind', "import text from './prompt.yaml';", 'text'],
])('an agent that %s is told how to keep instructions in a file', async ([, imports, instructions], { lab }) => {
  const files = { 'agent/prompt.md': 'Help.', 'agent/prompt.yaml': 'role: You help people.' };
  const dir = project({ ...files, 'agent/agent.ts': agentSource({ imports, instructions }) });
  await expect(workerFor(lab, dir)).rejects.toThrow("import instructions from './prompt.md'");
});
