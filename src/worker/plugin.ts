import path from 'node:path';
import { setFlagsFromString } from 'node:v8';
import type { DataConverter } from '@temporalio/common';
import type { WorkerPlugin } from '@temporalio/worker';
import { createActivities, type ModelChoice } from '../activities/index.js';
import { ModelCap } from '../activities/model-cap.js';
import type { Toolset } from '../activities/toolset.js';
import { planOf } from '../api/define-agent.js';
import { UsageError } from '../basics/errors.js';
import { isObject } from '../basics/json.js';
import { checkOptions, requireOptions } from '../basics/options.js';
import packagePaths from '../files/package-paths.cjs';
import { noModel } from '../models/no-model.js';
import type { TextStream } from '../streams/text-stream.js';
import { findSdk } from '../telemetry/sdk.js';
import type { TelemetryOptions } from '../telemetry/span.js';
import { spanSinks } from '../telemetry/worker-spans.js';
import { withPreparedBundle } from './prepare-bundle.js';
import { slotsFor } from './slots.js';

export interface AgentsPluginOptions {
  /** What each agent's `tools.ts` exports. */
  tools: readonly Toolset[];
  /** With none, the worker serves only gated runs. */
  model?: ModelChoice | undefined;
  /** Where the text of replies is published as it is written. Without one, no provider is asked for a stream. */
  stream?: TextStream | undefined;
  /** The most model calls at once, for a provider's rate limit. Others wait, and hold up no tool. Default: no cap. */
  maxConcurrentModelCalls?: number | undefined;
  /** With an OpenTelemetry SDK registered, runs are traced unless this is false. */
  telemetry?: TelemetryOptions | false | undefined;
}

/** The failure converter that lets a payload codec cover failures' messages. A worker that has a codec gets it by default. */
export const failureConverterPath = path.join(packagePaths.root, 'dist', 'cjs', 'worker', 'failure-converter.js');

/** A failure's message can quote a prompt or an argument, and Temporal leaves it outside the codec by default. */
export const sealFailures = (converter: DataConverter | undefined): DataConverter | undefined =>
  converter?.payloadCodecs?.length ? { failureConverterPath, ...converter } : converter;

const LATE_CODEC =
  "A plugin added a payload codec after loop-veto had set the worker up, so failures' messages would be stored in the clear. " +
  "List that plugin before agentsPlugin, or give the worker `dataConverter: { failureConverterPath }` with that path from 'loop-veto/worker'.";

const GRACE_MARGIN_MS = 5000;

/** Temporal's default is none at all, so a deploy would abort the writes in flight. */
function graceFor(toolsets: readonly Toolset[]): number {
  const plans = toolsets.flatMap(({ agent }) => Object.values(agent.tools).map(planOf));
  return Math.max(0, ...plans.map((plan) => (plan.effect === 'read' ? 0 : plan.timeoutMs))) + GRACE_MARGIN_MS;
}

/**
 * A rule's pattern runs on text from outside, on the one thread that all runs share. With this, V8 finishes a match
 * that backtracks without end in its linear-time engine, if that engine supports the pattern. The setting is for the
 * whole process. V8's own threshold is so low that a harmless scan of a long text would go to the slower engine.
 */
function boundBacktracking(): void {
  setFlagsFromString('--enable-experimental-regexp-engine-on-excessive-backtracks');
  setFlagsFromString('--regexp-backtracks-before-fallback=10000000');
}

/** A text such as 'false' from a variable would otherwise send every prompt out. */
function checkTelemetry(telemetry: TelemetryOptions | false): void {
  if (telemetry === false) return;
  if (!isObject(telemetry) || !['boolean', 'undefined'].includes(typeof telemetry.content)) {
    throw new UsageError('`telemetry` must be false, or an object whose `content` is true or false.');
  }
  checkOptions('telemetry', telemetry, ['content']);
}

/**
 * Adds agents' activities to a worker, beside its own. Its bundle must export each agent's workflow.
 *
 * @example Worker.create({ taskQueue, workflowBundle, activities, plugins: [agentsPlugin({ tools: [tools], model })] })
 */
export function agentsPlugin(options: AgentsPluginOptions): WorkerPlugin {
  requireOptions('agentsPlugin', options, ['tools', 'model', 'stream', 'telemetry', 'maxConcurrentModelCalls']);
  if (!Array.isArray(options.tools) || !options.tools.every((toolset) => toolset?.functions)) {
    throw new UsageError('agentsPlugin needs `tools`, a list of what `defineTools` gives.');
  }
  return cappedPlugin(options, new ModelCap(options.maxConcurrentModelCalls));
}

/** `files` names the agents' files, if the bundle is one that `bundleAgents` built. */
export function cappedPlugin(
  { tools, model = noModel, stream, telemetry = {} }: AgentsPluginOptions,
  cap: ModelCap,
  files?: string,
): WorkerPlugin {
  checkTelemetry(telemetry);
  const functions = tools.flatMap((toolset) => [...toolset.functions.values()]);
  const close = () => Promise.allSettled(functions.map((each) => each.close?.()));
  return {
    name: 'loop-veto',
    async configureWorker(given) {
      const agents = tools.map(({ agent }) => agent.name);
      const sdk = telemetry ? await findSdk() : undefined;
      const sealed = { ...given, dataConverter: sealFailures(given.dataConverter) };
      const options = withPreparedBundle(sealed, agents, files, sdk && telemetry);
      const models = new Map(agents.map((name) => [name, typeof model === 'function' ? model(name) : model]));
      const activities = createActivities(tools, (name) => models.get(name) ?? noModel, cap, options, stream, sdk);
      const tracing = sdk && { sinks: { ...options.sinks, ...spanSinks(sdk, (name) => models.get(name)?.name) } };
      await stream?.open?.();
      try {
        for (const each of functions) await each.open?.();
      } catch (error) {
        await close();
        throw error;
      }
      const shutdownGraceTime = options.shutdownGraceTime ?? graceFor(tools);
      return { ...options, ...slotsFor(options), ...tracing, activities, shutdownGraceTime };
    },
    async runWorker(worker, next) {
      const { dataConverter } = worker.options;
      if (dataConverter?.payloadCodecs?.length && !dataConverter.failureConverterPath) {
        await close();
        throw new UsageError(LATE_CODEC);
      }
      boundBacktracking();
      return next(worker).finally(close);
    },
  };
}
