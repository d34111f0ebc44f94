// Installs the package into empty projects as users do, and runs it there with this Node.
// Usage: node scripts/check-package.mjs <major version of openai>
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { createJiti } from 'jiti';

const jiti = createJiti(import.meta.url);
const { node, ROOT, writeFiles } = await jiti.import('../test/support/cli.ts');
const { asks, providerOf, says } = await jiti.import('../test/support/provider.ts');

const openai = `openai@${process.argv[2]}`;
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'package-'));
const sh = (cwd, command, ...args) => execFileSync(command, args, { cwd, encoding: 'utf8', stdio: 'pipe' });
const [{ filename }] = JSON.parse(
  sh(ROOT, 'npm', 'pack', '--ignore-scripts', '--json', '--pack-destination', scratch).replace(/^[^[]*/, ''),
);
const tarball = path.join(scratch, filename);

const LIBRARY_USE = `
import { simulate } from 'loop-veto/testing';
import { AgentClient } from 'loop-veto/client';
import { chatHandler } from 'loop-veto/http';
import { agentsPlugin } from 'loop-veto/worker';
import agent from './my-agent/agent.js';

simulate(agent, { replies: 'my-agent/script.json' }).then(({ effects }) =>
  console.log(effects[0].args.credits, typeof AgentClient, typeof agentsPlugin, typeof chatHandler),
);`;

/** Nothing here has installed ioredis, so its feature must name it. The MCP SDK comes with the package. */
const OPTIONAL_USE = `
import { defineTools, mcp, redisStream } from 'loop-veto/worker';
import { defineAgent } from 'loop-veto';
import { mcpHandler } from 'loop-veto/http';
import { z } from 'zod';

const agent = defineAgent({ name: 'a', instructions: '', tools: { t: { description: '', input: z.object({}) } } });
const opened = [defineTools(agent, mcp({ command: 'none' })).functions.get('t'), redisStream('redis://127.0.0.1:1')];
for (const each of opened) await each.open().catch((error) => console.log(error.message));
const serve = mcpHandler({ agents: {}, agent, authorize: () => null, onError: (error) => console.log(error.message) });
console.log((await serve(new Request('http://127.0.0.1/mcp'))).status);`;

async function check(name, manifest, install, more = () => {}) {
  const dir = writeFiles(path.join(scratch, name), { 'package.json': manifest });
  sh(dir, ...install);
  const loopVeto = (...args) => node(['node_modules/loop-veto/dist/esm/cli/main.js', ...args], { cwd: dir });
  sh(dir, 'node_modules/.bin/loop-veto', 'init', 'my-agent');

  const scripted = await loopVeto('run', 'my-agent', 'Give Ada 30 credits, twice.', '--json');
  assert.equal(scripted.status, 0, scripted.stderr);
  assert.deepEqual(
    scripted.json().vetoes.map(({ by }) => by),
    ['credits_per_run'],
  );

  const grant = { tool: 'grant_credits', args: { customer: 'Ada', credits: 5 } };
  const { baseUrl, requests } = await providerOf({ status: 503, raw: 'Busy' }, asks(grant), says('Done.'));
  const live = await loopVeto('run', 'my-agent', 'Go.', '--model', 'm', '--base-url', baseUrl);
  assert.equal(live.stdout, 'Done.\n', live.stderr);

  const traced = await loopVeto('trace', path.join(ROOT, 'test/fixtures/histories/v1/hard-stop.json'), '--json');
  assert.equal(traced.json().ended, 'vetoed');
  more(dir);
  console.log(`ok: ${name} on Node ${process.versions.node}, ${requests[0].headers['user-agent']}`);
}

function compileAndRun(dir) {
  writeFiles(dir, { 'use.ts': LIBRARY_USE });
  const options = ['--strict', '--skipLibCheck', '--module', 'node16', '--target', 'es2022', '--outDir', 'lib'];
  sh(
    dir,
    process.execPath,
    path.join(ROOT, 'node_modules/typescript/bin/tsc'),
    ...options,
    'use.ts',
    'my-agent/tools.ts',
  );
  assert.equal(sh(dir, process.execPath, 'lib/use.js'), '30 function function function\n');

  writeFiles(dir, { 'optional.mjs': OPTIONAL_USE });
  const said = sh(dir, process.execPath, 'optional.mjs');
  assert.match(said, /Cannot reach the MCP server.*ENOENT.*npm install ioredis.*401/s);
  fs.rmSync(path.join(dir, 'node_modules/@modelcontextprotocol'), { recursive: true });
  assert.match(
    sh(dir, process.execPath, 'optional.mjs'),
    /npm install @modelcontextprotocol\/client.*npm install @modelcontextprotocol\/server/s,
  );
}

try {
  await check('ESM from a tarball', { type: 'module' }, ['npm', 'install', tarball, openai], compileAndRun);
  await check('CommonJS from a git URL', {}, ['npm', 'install', `git+file://${ROOT}`, openai], compileAndRun);
  await check('pnpm from a tarball', {}, ['npx', '--yes', 'pnpm@10', 'add', tarball, openai]);
} finally {
  fs.rmSync(scratch, { recursive: true, force: true });
}
