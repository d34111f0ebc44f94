import { ApplicationFailure, activityInfo } from '@temporalio/activity';
import { UsageError } from '../basics/errors.js';
import type { ApprovalRequest } from '../core/approval.js';
import { ACTIVITY, type ModelInput, type ToolInput } from '../format/protocol.js';
import type { Model } from '../models/model.js';
import { journalActivity } from './journal-activity.js';
import { ledgerActivities } from './ledger-activities.js';
import { askModel } from './model-activity.js';
import { runTool } from './tool-activity.js';
import type { Toolset } from './toolset.js';
import { Transcripts } from './transcripts.js';

/** One model for every agent, or a choice by the agent's name. */
export type ModelChoice = Model | ((agent: string) => Model);

/**
 * The activities of some agents, added to a worker's `own`. A tool's activity has the tool's bare name,
 * so the caller's workflow type decides whose function of that name runs.
 */
export function createActivities(toolsets: readonly Toolset[], choice: ModelChoice, own: object = {}): object {
  const agents = new Map<string, { toolset: Toolset; model: Model }>();
  for (const toolset of toolsets) {
    const { name } = toolset.agent;
    if (agents.has(name)) throw new UsageError(`Two agents are named ${name}. Give each a name of its own.`);
    agents.set(name, { toolset, model: typeof choice === 'function' ? choice(name) : choice });
  }
  const caller = () => agents.get(activityInfo().workflowType ?? '');
  const transcripts = new Transcripts();

  const toolActivity = (name: string) => {
    const theirs: unknown = Object.hasOwn(own, name) ? Reflect.get(own, name) : undefined;
    return (input: ToolInput, ...rest: unknown[]) => {
      const tool = caller()?.toolset.functions.get(name);
      if (tool) return runTool(tool, input);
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
    [ACTIVITY.journal]: journalActivity(transcripts),
    ...ledgerActivities(),
    [ACTIVITY.notify]: async (request: ApprovalRequest) => {
      await caller()?.toolset.onApprovalRequest?.(request);
    },
    [ACTIVITY.model]: async (input: ModelInput) => {
      const agent = caller();
      if (agent) return askModel(agent.model, transcripts, input);
      throw ApplicationFailure.nonRetryable(
        `This worker has no tools for an agent named ${activityInfo().workflowType}. ` +
          "Export each agent's workflow under the agent's name, and give its tools to the worker.",
      );
    },
  };
}
