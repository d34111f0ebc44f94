// A namespace with a little of everything in its record, and the commands that read it.
import fs from 'node:fs';
import path from 'node:path';
import { until } from './lab.js';
import { labInOwnNamespace } from './own-namespace.js';
import { project } from './project.js';
import { limit, order, turns } from './shop.js';

export const filesIn = (folder) =>
  fs.readdirSync(folder, { recursive: true }).filter((name) => fs.statSync(path.join(folder, name)).isFile());

/** An order of 7 loses its answer. */
export async function shopWithRecord(onTestFinished, { files, flags = [], ...options } = {}) {
  const lab = await labInOwnNamespace(options);
  onTestFinished(() => lab.close());
  const tools = { order: ({ quantity }) => (quantity === 7 ? Promise.reject(new Error('lost')) : 'secret receipt') };
  await lab.worker({ hooks: limit, tools, replies: [...turns(order(2), order(20)), ...turns(order(7)), 'Bye.'] });
  const { namespace } = lab.temporal.options;
  const { dir, cli } = project(files?.(lab.name));
  const listed = (count) =>
    until(async () => (await lab.temporal.workflow.count("ExecutionStatus = 'Running'")).count === count);
  return {
    lab,
    dir,
    listed,
    archive: path.join(dir, 'kept'),
    cli: (...args) => cli(...args, '--namespace', namespace, ...flags),
  };
}

/** A chat that rolls over, loses a write and closes. */
export async function chatThatLosesAWrite({ client, name }, id, owners = [{}, {}, {}]) {
  for (const owner of owners) await client.chat(name, { id, message: 'Go.', rollover: { afterEvents: 20 }, ...owner });
  await client.cancel(id);
  await client.result(id).catch(() => {});
  return until(async () => (await client.unknowns()).find(({ run }) => run === id));
}
