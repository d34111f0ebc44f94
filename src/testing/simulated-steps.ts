import { toResult } from '../activities/tool-result.js';
import { isToolError, type ToolFunction } from '../activities/toolset.js';
import type { Agent } from '../api/define-agent.js';
import { messageOf } from '../basics/errors.js';
import { asStored, type Json } from '../basics/json.js';
import { type Approval, approved, checkEdit, type Denial, denied, expired, requestOf } from '../core/approval.js';
import { compacted, notCompacted, summaryPrompt } from '../core/compaction.js';
import type { InMemoryRun, InMemorySteps } from '../core/in-memory.js';
import { findingIn } from '../core/question.js';
import { callAt, lookupOf } from '../core/record/record.js';
import { threw } from '../core/tool-failure.js';
import { noReply, requestOfTurn } from '../core/turn.js';
import { closing, type Fact } from '../format/facts.js';
import { cut } from '../format/limits.js';
import { found, type Lookup, type ModelQuestion, notFound } from '../format/lookups.js';
import type { ApprovalRequest, Effect } from '../format/terms.js';
import { questionRequest } from '../models/model.js';
import { type ScriptedReply, scriptedModel } from '../models/scripted-model.js';
import { SharedBudgets, simulatedLedgers } from './simulated-ledgers.js';

/** What stands in for the model, the people and the other runs. */
export interface Surroundings {
  /** The model's replies: a list, or a JSON file of one. */
  replies: readonly ScriptedReply[] | string;
  /** Further user messages, each sent after an answer. */
  followUps?: readonly string[];
  /** Answers a request for approval. No answer lets its time run out. */
  answer?(request: ApprovalRequest): { approve: Approval } | { deny: Denial } | undefined;
  budgets?: SharedBudgets;
}

/** Each step of the loop, carried out in this process. */
export function simulatedSteps(
  agent: Agent,
  id: string,
  run: InMemoryRun,
  { replies, followUps = [], answer, budgets = new SharedBudgets(), tools = {} }: Surroundings & { tools?: object },
): InMemorySteps {
  const model = scriptedModel(replies);
  const fakes = new Map<string, ToolFunction<unknown, unknown>>(Object.entries(tools));
  const { signal } = new AbortController();
  let lookups = 0;

  async function runTool(tool: string, args: Json, effect: Effect, position: number): Promise<Json> {
    const context = asStored(run.record.settings.context) ?? undefined;
    const given = { workflowId: id, idempotencyKey: `${id}-${position}`, effect, signal, context };
    const fake = fakes.get(tool) ?? (() => 'ok');
    return toResult(await fake(asStored(args), given));
  }

  async function callTool(position: number): Promise<Fact> {
    const { tool, args, plan } = callAt(run.record, position);
    const effect = plan?.effect ?? 'write';
    try {
      return { type: 'returned', call: position, result: await runTool(tool, args, effect, position) };
    } catch (error) {
      return threw(position, effect, isToolError(error) ? 'refused' : 'crashed', cut(messageOf(error)));
    }
  }

  const ask = (question: ModelQuestion) =>
    model.complete({ ...questionRequest({ ...question, turn: run.record.turn }), signal });

  async function lookUp({ request }: Lookup): Promise<Fact> {
    if (request.kind === 'read')
      return found(await runTool(request.tool, request.filled ?? request.args, 'read', -++lookups));
    return findingIn(await ask(request), request);
  }

  return {
    ...simulatedLedgers(id, run, budgets),
    lookup: async () => [await lookUp(lookupOf(run.record)).catch((error) => notFound(messageOf(error)))],
    queue: ({ call }) => [{ type: 'resumed', call }],
    model(step) {
      const { record } = run;
      const transcript = async () => requestOfTurn(record);
      return model.complete({ turn: record.turn + 1, name: undefined, transcript, signal }).then(
        (completion) => [{ type: 'replied', ms: 0, ...completion }],
        (error) => [noReply(record, step, messageOf(error), false)],
      );
    },
    compact: (step) =>
      ask({ kind: 'model', prompt: summaryPrompt(run.record, step.keep) }).then(
        (completion) => [compacted(run.record, step, completion)],
        (error) => [notCompacted(step, messageOf(error))],
      ),
    dispatch: ({ calls }) => Promise.all(calls.map(callTool)),
    ask({ call: position, question }) {
      const call = callAt(run.record, position);
      const given = answer?.(requestOf(id, run.record, call, question));
      if (!given) return [expired(call)];
      const fact = 'deny' in given ? denied(call, given.deny) : approved(call, given.approve);
      checkEdit(agent, run.record, call, fact);
      return [fact];
    },
    idle() {
      const text = followUps[run.record.exchange.number - 1];
      return [text === undefined ? closing({ ended: 'no_tool_calls' }) : { type: 'said', text }];
    },
  };
}
