import type { z } from 'zod';
import { toResult } from '../activities/tool-result.js';
import type { ToolFunction, ToolFunctions } from '../activities/toolset.js';
import { type Agent, checkAgent } from '../api/define-agent.js';
import type { Call, Tools } from '../api/hook.js';
import type { Json } from '../basics/json.js';
import { requireOptions } from '../basics/options.js';
import type { Approval, Denial } from '../core/calls/approval.js';
import { requestOf } from '../core/calls/approval.js';
import { isSamePerson } from '../core/calls/authority.js';
import { isSettled, statusOf } from '../core/calls/call.js';
import { openCalls } from '../core/calls/later.js';
import type { RunInput, UserMessage } from '../core/input.js';
import type { ChatResult } from '../core/result.js';
import { exchangeOutcome, progressOf, RunError, resultOf } from '../core/result.js';
import type { Ending, HookRecord, LateOutcome } from '../format/facts.js';
import type { Message } from '../format/messages.js';
import type { ApprovalRequest } from '../format/terms.js';
import type { ScriptedReply } from '../models/scripted-model.js';
import { scriptedModel } from '../models/scripted-model.js';
import { nextChange, SharedBudgets } from './shared-budgets.js';
import { SimulatedRun } from './simulated-run.js';

export type ScriptedAnswer = { approve: Approval } | { deny: Denial };

/**
 * A user's message, or a person's answer to the oldest request that waits. With `interrupt`, the user stops the reply
 * at once, so it uses no item of `replies`.
 */
export type FollowUp = string | (Omit<UserMessage, 'messageId'> & { interrupt?: boolean }) | ScriptedAnswer;

export type SimulationOptions<T extends Tools, Schema extends z.ZodType> = Omit<
  RunInput<z.input<Schema>>,
  'prompt' | 'idle' | 'model' | 'rollover'
> & {
  prompt?: string;
  /** The model's replies: a list, or a JSON file of one. */
  replies: readonly ScriptedReply[] | string;
  /** Makes the run a conversation. Each comes when the run waits, and a request stays open for an answer among them. */
  followUps?: readonly FollowUp[];
  /** Answers a request for approval, as one person or as several. If nobody settles it, its time runs out. */
  answer?(request: ApprovalRequest): ScriptedAnswer | readonly ScriptedAnswer[] | undefined;
  /** Gives the outcome of a write whose fake returned `later()`. With none, the write becomes unknown. */
  complete?(call: Call<T>): LateOutcome | undefined;
  /** Each is called once for a call, with no retry or timeout. A tool that has none returns "ok". */
  tools?: Partial<ToolFunctions<T, z.output<Schema>>>;
  /** Simulations that are given the same one share budgets and locks. */
  budgets?: SharedBudgets;
  /** The clock that hooks see. */
  now?(): number;
};

export interface Simulation<T extends Tools = Tools, Answer = unknown> extends ChatResult<T, Answer> {
  /** `result` is what the model read. */
  calls: {
    tool: string;
    args: Json;
    status: string;
    approvedBy: readonly string[];
    hooks: HookRecord[];
    result: string | null;
  }[];
  transcript: readonly Message[];
  /** How each message of a conversation ended, as `chat` would give it or throw it. */
  exchanges: (ChatResult<T, Answer> | RunError)[];
}

let simulations = 0;

/**
 * Runs an agent against scripted replies with no server, through the same loop that a workflow runs. A conversation
 * gives the result of its last exchange. Throws a `RunError` where the run or that exchange would fail.
 */
export async function simulate<T extends Tools, Schema extends z.ZodType, Output extends z.ZodType = z.ZodType>(
  agent: Agent<T, Schema, Output>,
  options: NoInfer<SimulationOptions<T, Schema>>,
): Promise<Simulation<T, z.output<Output>>> {
  checkAgent('simulate', agent);
  requireOptions<Partial<Record<keyof SimulationOptions<Tools, z.ZodType>, unknown>>>('simulate', options, [
    ...(['prompt', 'attachments', 'context', 'onVeto', 'maxTurns', 'now', 'user', 'tenant'] as const),
    ...(['replies', 'followUps', 'answer', 'complete', 'budgets', 'tools'] as const),
  ]);
  const {
    prompt = 'Go on.',
    attachments,
    context,
    user,
    tenant,
    onVeto,
    maxTurns,
    followUps = [],
    now = Date.now,
  } = options;
  const model = scriptedModel(options.replies);
  const fakes = new Map<string, ToolFunction<unknown, unknown>>(Object.entries((options.tools ?? {}) as object));
  const { signal } = new AbortController();
  const run = new SimulatedRun(agent, `simulation-${++simulations}`, {
    now,
    budgets: options.budgets ?? new SharedBudgets(),
    model: (request) => model.complete({ ...request, signal }),
    tool: (name, args, given) => (fakes.get(name) ?? (() => 'ok'))(args, { ...given, signal }),
  });
  await run.start({
    prompt,
    attachments,
    context,
    user,
    tenant,
    onVeto,
    maxTurns,
    rollover: false,
    idle: followUps.length > 0 ? 1 : undefined,
  });
  return resultOfSimulation(run, await play(run, [...followUps], options as Responders)) as Simulation<
    T,
    z.output<Output>
  >;
}

const isAnswer = (item: FollowUp): item is ScriptedAnswer =>
  typeof item !== 'string' && ('approve' in item || 'deny' in item);

type Responders = Pick<SimulationOptions<Tools, z.ZodType>, 'answer' | 'complete'>;

/** Has the options answer each request that is new, or that their last answer left open, and give each outcome. */
function respond(run: SimulatedRun, { answer, complete }: Responders, asked: Set<string>): void {
  for (const call of run.requests) {
    const request = requestOf(run.id, run.record, call);
    const state = String([request.id, request.approvedBy]);
    if (asked.has(state)) continue;
    asked.add(state);
    for (const given of [answer?.(request) ?? []].flat()) {
      const open = run.requests.find(({ position }) => position === call.position);
      // A function that gives the same person each time has nobody else to offer.
      const isCounted =
        'approve' in given && open?.question.approvedBy?.some((name) => isSamePerson(name, given.approve.by));
      if (open && !isCounted) run.decide(given, open);
    }
  }
  for (const { position, tool, args } of openCalls(run.record, 'promised')) {
    const outcome = !asked.has(`call ${position}`) && complete?.({ tool, args } as Call);
    asked.add(`call ${position}`);
    if (outcome) run.complete(position, 'error' in outcome ? outcome : { result: toResult(outcome.result) });
  }
}

/** Advances a run to its end, and plays the next follow-up whenever it waits for people. */
async function play(run: SimulatedRun, script: FollowUp[], responders: Responders) {
  const asked = new Set<string>();
  let stopsAt = 0;
  for (; !run.ending; await run.advance()) {
    const { step, record, world } = run;
    while (step?.step === 'lock' && run.wakesAt > 0) await nextChange(world.budgets);
    if (step?.step === 'model' && record.exchange.number === stopsAt) run.interrupt();
    if (run.wakesAt > 0) respond(run, responders, asked);
    while (run.wakesAt > 0 && (step?.step === 'idle' ? script.length > 0 : script.some(isAnswer))) {
      const [next = ''] = script.splice(0, 1);
      if (isAnswer(next)) run.decide(next);
      else if (typeof next === 'string') run.say(next);
      else {
        const { interrupt, ...message } = next;
        run.say(message);
        if (interrupt) stopsAt = record.exchange.number + run.inbox.length;
      }
    }
    if (run.halted) stopsAt = 0;
  }
  return run.ending;
}

function resultOfSimulation({ id, record, timeline, exchanges: ends }: SimulatedRun, ending: Ending): Simulation {
  if (ending.ended === 'failed') throw new RunError(ending.reason, 'failed', ending.error, progressOf(id, record));
  if (ending.ended === 'cancelled') throw new Error('A simulation cannot be cancelled');
  const ofRun = resultOf(id, record, ending.ended);
  const last = ending.ended === 'no_tool_calls' ? exchangeOutcome(id, record) : ofRun;
  if (last instanceof RunError) throw last;

  const facts = timeline.flatMap((item) => (item.kind === 'entry' ? item.entry.facts : []));
  const calls = record.calls.map((call) => ({
    ...{ tool: call.tool, args: call.args, status: statusOf(call), approvedBy: call.approvedBy ?? [] },
    hooks: facts.flatMap((fact) =>
      'call' in fact && fact.call === call.position && 'hooks' in fact ? fact.hooks : [],
    ),
    result: isSettled(call) ? call.told : null,
  }));
  const exchanges = [...ends.values()].map((each) => exchangeOutcome(id, each));
  if (!ends.has(record.exchange.number)) exchanges.push(last);
  const { ended, reason } = last;
  return { ...ofRun, ended, reason, calls, exchanges, transcript: record.transcript.messages };
}
