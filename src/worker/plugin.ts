import path from 'node:path';
import type { DataConverter } from '@temporalio/common';
import type { WorkerPlugin } from '@temporalio/worker';
import { createActivities, type ModelChoice } from '../activities/index.js';
import type { Toolset } from '../activities/toolset.js';
import { planOf } from '../api/define-agent.js';
import home from '../files/package-paths.cjs';

export interface AgentsPluginOptions {
  /** What each agent's `tools.ts` exports. */
  tools: readonly Toolset[];
  model: ModelChoice;
}

/** For `bundleWorkflowCode`, when a prebuilt bundle is used with a payload codec. */
export const failureConverterPath = path.join(home.root, 'dist', 'cjs', 'worker', 'failure-converter.js');

/** A failure's message can quote a prompt or an argument, and Temporal leaves it outside the codec by default. */
export const sealFailures = (converter: DataConverter | undefined): DataConverter | undefined =>
  converter?.payloadCodecs?.length ? { failureConverterPath, ...converter } : converter;

const GRACE_MARGIN_MS = 5000;

/** Temporal's default is none at all, so a deploy would abort the writes in flight. */
function graceFor(toolsets: readonly Toolset[]): number {
  const plans = toolsets.flatMap(({ agent }) => Object.values(agent.tools).map(planOf));
  return Math.max(0, ...plans.map((plan) => (plan.effect === 'read' ? 0 : plan.timeoutMs))) + GRACE_MARGIN_MS;
}

/**
 * Adds agents' activities to a worker, beside its own. Its bundle must export each agent's workflow.
 *
 * @example Worker.create({ taskQueue, workflowBundle, activities, plugins: [agentsPlugin({ tools: [tools], model })] })
 */
export function agentsPlugin({ tools, model }: AgentsPluginOptions): WorkerPlugin {
  const functions = tools.flatMap((toolset) => [...toolset.functions.values()]);
  const close = () => Promise.allSettled(functions.map((each) => each.close?.()));
  return {
    name: 'loop-veto',
    async configureWorker(options) {
      const activities = createActivities(tools, model, options.activities);
      try {
        for (const each of functions) await each.open?.();
      } catch (error) {
        await close();
        throw error;
      }
      const shutdownGraceTime = options.shutdownGraceTime ?? graceFor(tools);
      return { ...options, activities, shutdownGraceTime, dataConverter: sealFailures(options.dataConverter) };
    },
    runWorker: (worker, next) => next(worker).finally(close),
  };
}
