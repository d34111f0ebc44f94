import { ApplicationFailure, activityInfo } from '@temporalio/activity';
import type { WorkerOptions } from '@temporalio/worker';
import { UsageError } from '../basics/errors.js';
import {
  ACTIVITY,
  type DiagnosisInput,
  type ModelInput,
  type QuestionInput,
  type ToolInput,
} from '../format/protocol.js';
import type { ApprovalRequest, ClosedRequest } from '../format/terms.js';
import type { Model } from '../models/model.js';
import type { TextStream } from '../streams/text-stream.js';
import type { Sdk } from '../telemetry/sdk.js';
import { withinCall } from '../telemetry/worker-spans.js';
import { journalActivity } from './journal-activity.js';
import { ledgerActivities } from './ledger-activities.js';
import { LedgerClient } from './ledger-client.js';
import { LedgerShortcuts } from './ledger-shortcut.js';
import { queueActivity } from './may-begin.js';
import { askForDiagnosis, askForSummary, askModel, askQuestion } from './model-activity.js';
import { ModelCallsInFlight } from './model-calls.js';
import type { ModelCap } from './model-cap.js';
import { pauseCheck } from './pause-check.js';
import { runTool } from './tool-activity.js';
import type { Toolset } from './toolset.js';
import { TranscriptCache } from './transcript-cache.js';
import { unknownActivities } from './unknown-activities.js';

/** One model for every agent, or a choice by the agent's name. */
export type ModelChoice = Model | ((agent: string) => Model);

const MOST_TOOLS = 128;

/** Other providers take more, so this is no error. */
function warnOfManyTools({ agent: { name, declared } }: Toolset): void {
  if (declared.length <= MOST_TOOLS) return;
  const limit = `OpenAI's Chat Completions and some other APIs refuse a request with more than ${MOST_TOOLS}`;
  process.emitWarning(`The agent ${name} has ${declared.length} tools, and ${limit}.`, 'LoopVetoWarning');
}

/**
 * The activities of some agents, added to a worker's own. A tool's activity has the tool's bare name,
 * so the caller's workflow type decides whose function of that name runs.
 */
export function createActivities(
  toolsets: readonly Toolset[],
  modelOf: (agent: string) => Model,
  cap: ModelCap,
  { activities: own = {}, ...host }: WorkerOptions,
  stream?: TextStream,
  sdk?: Sdk,
): object {
  const agents = new Map<string, { toolset: Toolset; model: Model }>();
  for (const toolset of toolsets) {
    const { name } = toolset.agent;
    if (agents.has(name)) throw new UsageError(`Two agents are named ${name}. Give each a name of its own.`);
    warnOfManyTools(toolset);
    agents.set(name, { toolset, model: modelOf(name) });
  }
  const caller = () => agents.get(activityInfo().workflowType ?? '');
  const transcripts = new TranscriptCache();
  const modelCalls = new ModelCallsInFlight(cap);
  const checkPause = pauseCheck();
  const ledgers = new LedgerClient();
  const shortcuts = new LedgerShortcuts(ledgers, host);

  function callersModel(): Model {
    const agent = caller();
    if (agent) return agent.model;
    throw ApplicationFailure.nonRetryable(
      `This worker has no tools for an agent named ${activityInfo().workflowType}. ` +
        "Export each agent's workflow under the agent's name, and give its tools to the worker.",
    );
  }

  const toolActivity = (name: string) => {
    const theirs: unknown = Object.hasOwn(own, name) ? Reflect.get(own, name) : undefined;
    return (input: ToolInput, ...rest: unknown[]) => {
      const tool = caller()?.toolset.functions.get(name);
      if (tool && sdk) return withinCall(sdk, input, () => runTool(tool, input, checkPause));
      if (tool) return runTool(tool, input, checkPause);
      if (!caller() && typeof theirs === 'function') return theirs(input, ...rest);
      throw ApplicationFailure.retryable(
        `This worker has no ${name} for ${activityInfo().workflowType}`,
        'NotFoundError',
      );
    };
  };
  const toolNames = toolsets.flatMap(({ functions }) => [...functions.keys()]);

  return {
    ...own,
    ...Object.fromEntries(toolNames.map((name) => [name, toolActivity(name)])),
    [ACTIVITY.journal]: journalActivity(transcripts, modelCalls, shortcuts),
    ...ledgerActivities(ledgers),
    [ACTIVITY.notify]: async (request: ApprovalRequest) => {
      await caller()?.toolset.onApprovalRequest?.(request);
    },
    [ACTIVITY.notifyClosed]: async (closed: ClosedRequest) => {
      await caller()?.toolset.onApprovalClosed?.(closed);
    },
    [ACTIVITY.queue]: queueActivity(checkPause),
    ...unknownActivities(() => caller()?.toolset),
    [ACTIVITY.model]: (input: ModelInput) =>
      modelCalls.run('turn', () => askModel(callersModel(), transcripts, input, stream)),
    [ACTIVITY.question]: (input: QuestionInput) => modelCalls.run('question', () => askQuestion(callersModel(), input)),
    [ACTIVITY.diagnose]: (input: DiagnosisInput) =>
      modelCalls.run('turn', () => askForDiagnosis(callersModel(), transcripts, input)),
    [ACTIVITY.summary]: (input: ModelInput) =>
      modelCalls.run('turn', () => askForSummary(callersModel(), transcripts, input)),
  };
}
