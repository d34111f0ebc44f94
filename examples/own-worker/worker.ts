import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, type NativeConnection, Worker } from '@temporalio/worker';
import { agentsPlugin, type Model, type Toolset } from 'loop-veto/worker';
import * as activities from './activities.js';

/** In production this runs at build time, and the worker reads the result from a file. */
export const bundle = () =>
  bundleWorkflowCode({ workflowsPath: fileURLToPath(new URL('workflows.ts', import.meta.url)) });

export async function kitchenWorker(connection: NativeConnection, tools: Toolset, model: Model): Promise<Worker> {
  return Worker.create({
    connection,
    taskQueue: 'kitchen',
    workflowBundle: await bundle(),
    activities,
    plugins: [agentsPlugin({ tools: [tools], model })],
  });
}
