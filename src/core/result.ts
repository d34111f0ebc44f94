import type { Call, Tools, VetoRecord } from '../api/hook.js';
import type { Ended, FailureType } from '../format/facts.js';
import { storedSize } from '../format/limits.js';
import type { Usage } from '../format/terms.js';
import type { CallRecord } from './calls/call.js';
import { mayHaveActed, statusOf } from './calls/call.js';
import type { RunRecord } from './record/record.js';
import { answerOf, type Scope } from './scopes/scope.js';

/** What a run has done. The details of a failed workflow hold one too. */
export interface Progress<T extends Tools = Tools> {
  id: string;
  turns: number;
  /** The length of the transcript, with the system message. A summary stands for the messages that it replaced. */
  messages: number;
  usage: Usage;
  vetoes: VetoRecord[];
  /** The calls that took effect. Reads are left out. */
  effects: Call<T>[];
  /** The calls that may or may not have taken effect. Somebody should check each. */
  unknown: Call<T>[];
  /** How many items the three lists lack, to fit in a result. The trace has them all. */
  omitted: number;
}

export interface RunResult<T extends Tools = Tools, Answer = unknown> extends Progress<T> {
  /** `no_tool_calls` is the only success. */
  ended: Ended;
  /** The model's answer. Null for every other ending. */
  output: string | null;
  /** For an agent with an `output`: the answer as that schema read it, or null. `output` is then its JSON. */
  object?: Answer | null;
  /** Why the run ended without an answer. */
  reason: string | null;
  /** Set if a shared token budget ended it: when to try again, in ISO 8601. */
  retryAt?: string;
}

/** The result of one exchange in a conversation. */
export interface ChatResult<T extends Tools = Tools, Answer = unknown> extends Omit<RunResult<T, Answer>, 'ended'> {
  /** `waiting` means that a later message was taken up while a call of this exchange waited for approval. */
  ended: Ended | 'waiting' | 'interrupted';
}

/** The endings that give no result. The last two are Temporal's doing, and the run had no say. */
export type Unfinished = 'failed' | 'cancelled' | 'terminated' | 'timed_out';

/** A run that broke or was stopped from outside. */
export class RunError extends Error {
  override name = 'RunError';

  constructor(
    message: string,
    readonly ended: Unfinished,
    /** What broke, if it is one of ours. */
    readonly type: FailureType | null,
    readonly progress: Progress,
  ) {
    super(message);
  }
}

const LIST_BYTES = 400_000;

export function progressOf(id: string, record: RunRecord): Progress {
  let omitted = 0;
  const capped = <Item>(items: readonly Item[]): Item[] => {
    let bytes = 0;
    const kept = items.filter((item) => {
      bytes += storedSize(item);
      return bytes <= LIST_BYTES;
    });
    omitted += items.length - kept.length;
    return kept;
  };
  const writes = (isWanted: (call: CallRecord) => boolean) =>
    record.calls
      .filter((call) => isWanted(call) && call.plan?.effect !== 'read' && call.kind === 'tool')
      .flatMap((call) => {
        if (call.phase !== 'over' || !call.dropped) return { tool: call.tool, args: call.args } as Call;
        omitted++;
        return [];
      });

  const lists = {
    vetoes: capped(record.vetoes),
    effects: capped(writes((call) => statusOf(call) === 'done')),
    unknown: capped(writes(mayHaveActed)),
  };
  return {
    id,
    turns: record.turn,
    messages: record.transcript.messages.length,
    usage: record.usage,
    ...lists,
    omitted,
  };
}

function retryOf({ outcome }: Scope): Pick<RunResult, 'retryAt'> {
  const at = outcome && 'retry' in outcome ? outcome.retry?.at : undefined;
  return at === undefined ? {} : { retryAt: new Date(at).toISOString() };
}

export function resultOf(id: string, record: RunRecord, ended: Ended): RunResult {
  const answer = ended === 'no_tool_calls' ? answerOf(record.exchange) : undefined;
  const typed = record.settings.answerTool && { object: answer?.object ?? null };
  return {
    ended,
    output: answer?.text ?? null,
    ...typed,
    reason: record.run.outcome?.reason ?? null,
    ...retryOf(record.run),
    ...progressOf(id, record),
  };
}

/** How the present exchange went, for a run that waits for its next message. */
export function exchangeOutcome(id: string, record: RunRecord): ChatResult | RunError {
  const { outcome } = record.exchange;
  if (outcome?.ended === 'failed') return new RunError(outcome.reason, 'failed', outcome.error, progressOf(id, record));
  const result = resultOf(id, record, 'no_tool_calls');
  if (!outcome || outcome.ended === 'answered') return result;
  return {
    ...result,
    ended: outcome.ended === 'cancelled' ? 'interrupted' : outcome.ended,
    reason: outcome.reason ?? null,
    ...retryOf(record.exchange),
  };
}

/** Gives a result the types of the agent that produced it, whose schemas validated each of its calls. */
export const typedResult = <T extends Tools, Answer>(result: RunResult | ChatResult) => result as RunResult<T, Answer>;
