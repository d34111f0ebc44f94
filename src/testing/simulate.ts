import type { z } from 'zod';
import { toResult } from '../activities/tool-result.js';
import { isToolError, type ToolFunction, type ToolFunctions } from '../activities/toolset.js';
import type { Agent } from '../api/define-agent.js';
import type { Tools } from '../api/hook.js';
import { messageOf } from '../basics/errors.js';
import { asStored, type Json } from '../basics/json.js';
import { emptyLedger, type Ledger, ledgerKey, release, take } from '../budgets/ledger.js';
import {
  type Approval,
  type ApprovalRequest,
  approved,
  checkEdit,
  type Denial,
  denied,
  expired,
  requestOf,
} from '../core/approval.js';
import { opening, type RunInput } from '../core/input.js';
import { decide } from '../core/loop.js';
import { fold, foldEntry } from '../core/record/fold.js';
import { BLANK, callAt, toldOf } from '../core/record/record.js';
import { progressOf, RunError, type RunResult, resultOf, typedResult } from '../core/result.js';
import { threw } from '../core/tool-failure.js';
import { closing, type Fact, type HookRecord, isActivityResult, type Step } from '../format/facts.js';
import type { Message } from '../format/messages.js';
import { type ScriptedReply, scriptedModel } from '../models/scripted-model.js';

/** The state of shared budgets. Give one to several simulations, and they share it. */
export class SharedBudgets extends Map<string, Ledger> {}

export type SimulationOptions<T extends Tools, Schema extends z.ZodType> = Omit<
  RunInput<z.input<Schema>>,
  'prompt' | 'idle' | 'model'
> & {
  /** The model's replies: a list, or a JSON file of one. */
  replies: readonly ScriptedReply[] | string;
  prompt?: string;
  /** Further user messages, each sent after an answer. */
  followUps?: readonly string[];
  /** Each is called once for a call. A tool that has none returns "ok". */
  tools?: Partial<ToolFunctions<T, z.output<Schema>>>;
  /** Answers a request for approval. No answer lets its time run out. */
  answer?(request: ApprovalRequest): { approve: Approval } | { deny: Denial } | undefined;
  budgets?: SharedBudgets;
  /** The clock that hooks see. */
  now?(): number;
};

export interface Simulation<T extends Tools = Tools> extends RunResult<T> {
  /** `result` is what the model read. */
  calls: { tool: string; args: Json; status: string; hooks: HookRecord[]; result: string | null }[];
  transcript: readonly Message[];
}

/**
 * Runs an agent against scripted replies with no server, through the code that decides in a workflow.
 * Throws a `RunError` where the run would fail.
 */
export async function simulate<T extends Tools, Schema extends z.ZodType>(
  agent: Agent<T, Schema>,
  options: NoInfer<SimulationOptions<T, Schema>>,
): Promise<Simulation<T>> {
  const { replies, followUps = [], answer, budgets = new SharedBudgets(), now = Date.now } = options;
  const { prompt = 'Go on.', context, onVeto, maxTurns } = options;
  const id = `simulation-${++simulations}`;
  const model = scriptedModel(replies);
  const fakes = new Map(Object.entries(options.tools ?? {})) as Map<string, ToolFunction<unknown, unknown>>;
  const { signal } = new AbortController();
  const journal: Fact[] = [];
  let record = BLANK;

  async function callTool(position: number): Promise<Fact> {
    const { tool, args, plan } = callAt(record, position);
    const effect = plan?.effect ?? 'write';
    const given = { workflowId: id, idempotencyKey: `${id}-${position}`, effect, signal };
    try {
      const fake = fakes.get(tool) ?? (() => 'ok');
      const returned = await fake(asStored(args), {
        ...given,
        context: asStored(record.settings.context) ?? undefined,
      });
      return { type: 'returned', call: position, result: toResult(returned) };
    } catch (error) {
      return threw(position, effect, isToolError(error) ? 'refused' : 'crashed', messageOf(error));
    }
  }

  async function perform(next: Exclude<Step, { step: 'end' }>): Promise<Fact[]> {
    switch (next.step) {
      case 'model': {
        const transcript = async () => ({ tools: record.settings.tools, messages: record.messages });
        return model.complete({ turn: record.turn + 1, name: undefined, transcript, signal }).then(
          (completion) => [{ type: 'replied', ms: 0, ...completion }],
          (error) => [closing({ ended: 'failed', error: 'ModelError', reason: messageOf(error) })],
        );
      }
      case 'dispatch':
        return Promise.all(next.calls.map(callTool));
      case 'ask': {
        const call = callAt(record, next.call);
        const given = answer?.(requestOf(id, call, next.question));
        const fact = !given
          ? expired(call)
          : 'deny' in given
            ? denied(call, given.deny)
            : approved(call, given.approve);
        checkEdit(agent, record, call, fact);
        return [fact];
      }
      case 'reserve': {
        const key = ledgerKey(next.claim);
        const [ledger, receipt] = take(
          budgets.get(key) ?? emptyLedger(next.claim),
          `${id}-${next.call}`,
          next.claim,
          now(),
        );
        budgets.set(key, ledger);
        return [{ type: 'reserved', call: next.call, receipt }];
      }
      case 'release':
        for (const claim of next.claims) {
          const ledger = budgets.get(ledgerKey(claim)) ?? emptyLedger(claim);
          budgets.set(ledgerKey(claim), release(ledger, `${id}-${next.call}`, now()));
        }
        return [{ type: 'released', call: next.call }];
      case 'idle': {
        const text = followUps[record.exchange.number - 1];
        return [text === undefined ? closing({ ended: 'no_tool_calls' }) : { type: 'said', text }];
      }
      case 'pause':
        return [];
    }
  }

  for (let news = opening(agent, { prompt, context, onVeto, maxTurns, idle: 1 }, now()); ; ) {
    const entry = decide(agent, record, news, { now: now(), cancelled: false, history: { bytes: 0, events: 0 } });
    record = foldEntry(record, entry);
    journal.push(...entry.facts);
    if (entry.next.step === 'end') break;
    const observed = await perform(entry.next);
    record = observed.filter(isActivityResult).reduce(fold, record);
    news = observed.filter((fact) => !isActivityResult(fact));
  }

  const { ending } = record;
  if (ending?.ended === 'failed') throw new RunError(ending.reason, 'failed', ending.error, progressOf(id, record));
  if (!ending || ending.ended === 'cancelled') throw new Error('A simulation cannot be cancelled');
  const calls = record.calls.map((call) => {
    const hooks = journal.flatMap((fact) =>
      'call' in fact && 'hooks' in fact && fact.call === call.position ? fact.hooks : [],
    );
    return { tool: call.tool, args: call.args, status: call.status, hooks, result: toldOf(call) };
  });
  return { ...typedResult<T>(resultOf(id, record, ending.ended)), calls, transcript: record.messages };
}

let simulations = 0;
