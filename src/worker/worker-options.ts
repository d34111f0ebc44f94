import type { WorkerOptions } from '@temporalio/worker';
import type { ModelChoice } from '../activities/index.js';
import { UsageError } from '../basics/errors.js';
import { checkOptions } from '../basics/options.js';
import type { TextStream } from '../streams/text-stream.js';
import type { TelemetryOptions } from '../telemetry/span.js';
import type { AgentFolder } from './agent-folder.js';

export interface AgentWorkerOptions
  extends Omit<WorkerOptions, 'taskQueue' | 'workflowsPath' | 'workflowBundle' | 'bundlerOptions'> {
  /** Agent folders, each with its own `tools.ts` or with other tools. */
  agents: readonly (string | AgentFolder)[];
  /** Default: the default export of each folder's `model.ts`. With neither, the worker serves only gated runs. */
  model?: ModelChoice | undefined;
  /** Default: the agent's name. Several agents in one worker need it. */
  taskQueue?: string | undefined;
  /** Where the text of replies is published as it is written. Without one, no provider is asked for a stream. */
  stream?: TextStream | undefined;
  /** The most model calls at once, for a provider's rate limit. Others wait, and hold up no tool. Default: no cap. */
  maxConcurrentModelCalls?: number | undefined;
  /** With an OpenTelemetry SDK registered, runs are traced unless this is false. */
  telemetry?: TelemetryOptions | false | undefined;
}

const NAMES = [
  'agents',
  'model',
  'stream',
  'maxConcurrentModelCalls',
  'telemetry',
  'connection',
  'identity',
  'buildId',
  'useVersioning',
  'workerDeploymentOptions',
  'namespace',
  'taskQueue',
  'activities',
  'patchActivationCallback',
  'nexusServices',
  'shutdownGraceTime',
  'shutdownForceTime',
  'dataConverter',
  'tuner',
  'maxConcurrentActivityTaskExecutions',
  'maxConcurrentLocalActivityExecutions',
  'maxConcurrentNexusTaskExecutions',
  'enableNonLocalActivities',
  'disablePayloadErrorLimit',
  'maxActivitiesPerSecond',
  'maxTaskQueueActivitiesPerSecond',
  'maxEagerActivityReservationsPerWorkflowTask',
  'maxConcurrentWorkflowTaskExecutions',
  'nonStickyToStickyPollRatio',
  'maxConcurrentWorkflowTaskPolls',
  'workflowTaskPollerBehavior',
  'activityTaskPollerBehavior',
  'nexusTaskPollerBehavior',
  'maxConcurrentActivityTaskPolls',
  'maxConcurrentNexusTaskPolls',
  'stickyQueueScheduleToStartTimeout',
  'maxCachedWorkflows',
  'workflowThreadPoolSize',
  'maxHeartbeatThrottleInterval',
  'defaultHeartbeatThrottleInterval',
  'interceptors',
  'plugins',
  'sinks',
  'workflowFailureErrorTypes',
  'enableSDKTracing',
  'showStackTraceSources',
  'debugMode',
  'reuseV8Context',
] as const;
const CONVERTER_NAMES = ['payloadCodecs', 'payloadConverterPath', 'failureConverterPath', 'externalStorage'] as const;
const INTERCEPTOR_NAMES = ['activity', 'activityInbound', 'client', 'nexus', 'workflowModules'] as const;

/** A call of this does not compile while `names` lacks an option, such as one that a new Temporal SDK has added. */
function checkAll<Options extends object, Name extends keyof Options & string>(
  what: string,
  options: Options | undefined,
  names: readonly Name[] & NoInfer<Record<Exclude<keyof Options, Name>, 'is missing from the list'>>,
): void {
  checkOptions(what, options, names);
}

/** `Worker.create` ignores what it does not know, so a misspelt `dataConverter` would store everything in the clear. */
export function checkWorkerOptions(options: AgentWorkerOptions): void {
  checkAll('createWorker', options, NAMES);
  if (!Array.isArray(options?.agents)) throw new UsageError('createWorker needs `agents`, a list of agent folders.');
  checkAll("createWorker's dataConverter", options.dataConverter, CONVERTER_NAMES);
  checkAll("createWorker's interceptors", options.interceptors, INTERCEPTOR_NAMES);
  for (const agent of options.agents) {
    if (typeof agent !== 'string') checkOptions('An agent of createWorker', agent, ['dir', 'tools']);
  }
}
