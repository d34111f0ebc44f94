import type { Call, Tools, Usage, VetoRecord } from '../api/hook.js';
import type { Ended, FailureType } from '../format/facts.js';
import { storedSize } from '../format/limits.js';
import type { RunRecord } from './record/record.js';

/** What a run has done. The details of a failed workflow hold one too. */
export interface Progress<T extends Tools = Tools> {
  id: string;
  turns: number;
  /** The length of the transcript, with the system message. */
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

export interface RunResult<T extends Tools = Tools> extends Progress<T> {
  /** `no_tool_calls` is the only success. */
  ended: Ended;
  /** The model's answer. Null for every other ending. */
  output: string | null;
  /** Why the run ended without an answer. */
  reason: string | null;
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
  const withStatus = (...statuses: string[]) =>
    record.calls
      .filter((call) => statuses.includes(call.status) && call.plan?.effect !== 'read')
      .map(({ tool, args }) => ({ tool, args }) as Call);

  const lists = {
    vetoes: capped(record.vetoes),
    effects: capped(withStatus('done')),
    unknown: capped(withStatus('unknown', 'running')),
  };
  return { id, turns: record.turn, messages: record.messages.length, usage: record.usage, ...lists, omitted };
}

export function resultOf(id: string, record: RunRecord, ended: Ended): RunResult {
  const output = ended === 'no_tool_calls' ? record.output : null;
  return { ended, output, reason: record.ending?.reason ?? null, ...progressOf(id, record) };
}

/** Gives a result the types of the agent that produced it, whose schemas validated each of its calls. */
export const typedResult = <T extends Tools>(result: RunResult) => result as RunResult<T>;
