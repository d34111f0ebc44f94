import { randomUUID } from 'node:crypto';
import { Writable } from 'node:stream';
import { finished } from 'node:stream/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { messageOf } from '../../basics/errors.js';
import { checkUnchecked } from '../../core/gate.js';
import { checkContext, checkInput } from '../../core/input.js';
import { describeIfAny } from '../../history/describe.js';
import { loadServerSdk } from '../../http/mcp/sdk.js';
import { type Gate, gateServer } from '../../http/mcp/server.js';
import { noModel } from '../../models/no-model.js';
import { plain } from '../../trace/terminal.js';
import { loadAgentFolder } from '../../worker/agent-folder.js';
import { TERMINAL_USER } from '../approval-prompt.js';
import { findModel } from '../choose-model.js';
import type { GateFlags, OrNoModel, WorkerFlags } from '../options.js';
import { colors, tell } from '../output.js';
import { interrupted, withWorkers } from '../workers.js';

/** An activity may be retried for ever. A write that takes longer than this still has the worker's time of grace. */
const QUIET_WITHIN_MS = 60_000;

/** Gives the only way to stdout. What else is written there, as by a tool's `console.log`, goes to stderr. */
function reserveStdout(): Writable {
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  // A client that has left must not end the process while a write is in flight.
  for (const stream of [process.stdout, process.stderr]) stream.removeAllListeners('error').on('error', () => {});
  return new Writable({ write: (chunk, encoding, done) => write(chunk, encoding, () => done()) });
}

/** The worker stays until the run has recorded what it has begun, since no other worker may come. */
async function untilQuiet(temporal: Client, id: string): Promise<void> {
  for (const deadline = Date.now() + QUIET_WITHIN_MS; Date.now() < deadline; await sleep(100)) {
    const run = await describeIfAny(temporal, id);
    if (!run?.pendingWorkflowTask && !run?.pendingActivities?.length) return;
  }
}

export default async function mcp(dir: string, { model, ...flags }: OrNoModel<WorkerFlags> & GateFlags): Promise<void> {
  const stdout = reserveStdout();
  const sdk = await loadServerSdk();
  const folder = await loadAgentFolder(dir);
  const { agent } = folder.tools;
  const { id = `mcp-${randomUUID()}`, user = TERMINAL_USER, context, onVeto, idle, unchecked, taskQueue } = flags;
  checkUnchecked(agent, unchecked);
  checkInput({ prompt: '.', user, onVeto, idle });
  checkContext(agent, context);
  const found = model === false ? undefined : await findModel({ ...flags, model }, dir);

  await withWorkers(flags, [{ agents: [folder], model: found ?? noModel, taskQueue }], async (all, server) => {
    const client = flags.tenant === undefined ? all : all.forTenant(flags.tenant);
    const gate: Gate = {
      agents: client,
      agent,
      run: { id, user, context, onVeto, idle, unchecked, taskQueue },
      onError: (error) => tell(`${colors.red('error:')} ${plain(messageOf(error))}`),
    };
    const transport = new sdk.StdioServerTransport(process.stdin, stdout);
    const serving = sdk.serveStdio(() => gateServer(sdk, () => gate), { transport, onerror: gate.onError });
    tell(`Serving ${agent.name} over MCP, as run ${plain(id)} on ${server.connection.address}.`);

    const left = finished(process.stdin, { writable: false }).catch(() => {});
    await Promise.race([left, interrupted('Stopping once the calls in flight have finished.')]);
    await serving.close();
    await untilQuiet(client.temporal, id);
  });
}
