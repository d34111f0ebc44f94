import { type Guard, type PastCall, sameJson, type Tools, veto } from '../api/index.js';
import { COUNT, checkGuard, optional } from './options.js';

export interface StopLoopsOptions {
  name: string;
  /** How often in a row the same call, or the same cycle of calls, may be made without progress. Default: 3. */
  repeats?: number;
  /** After this many vetoes, asking for another call ends the run. The model may still answer. Default: 5. */
  vetoes?: number;
}

/** Bounds the work for each call of a long run. */
const LONGEST_CYCLE = 50;

type Made = { tool: string; args: unknown; abridged?: true };

const sameCall = (a: Made, b: Made | undefined) =>
  a.tool === b?.tool && !a.abridged && !b.abridged && sameJson(a.args, b.args);

/** Whether the model is known to have learned nothing from making one call several times. */
function toldNothingNew(tools: Tools, tries: readonly PastCall[]): boolean {
  const outcomes = tries.flatMap((call) => {
    // A write that is repeated gives a new receipt each time, which is no progress.
    const hasNews = tools[call.tool]?.effect === 'read' && !call.withheld && ['done', 'failed'].includes(call.status);
    if (!hasNews) return [[call.status, call.withheld]];
    return call.summarised ? [] : [[call.status, call.result]];
  });
  return outcomes.length >= Math.min(2, tries.length) && outcomes.every((each) => sameJson(each, outcomes[0]));
}

/** Whether the latest calls are so many rounds of one cycle, which `next` would begin again. */
function goesRound(tools: Tools, past: readonly PastCall[], next: Made, length: number, rounds: number): boolean {
  if (past.length < length * rounds || !sameCall(next, past.at(-length))) return false;
  const latest = past.slice(-length * rounds);
  return latest.slice(0, length).every((first, place) => {
    const tries = latest.filter((_call, index) => index % length === place);
    return tries.every((each) => sameCall(each, first)) && toldNothingNew(tools, tries);
  });
}

/**
 * Ends a run whose model is going round in circles. It counts from the user's latest message, and a read whose result
 * changes is progress. List it first, so that it sees calls that other hooks veto.
 *
 * @example stopLoops({ name: 'no_loops', repeats: 2, vetoes: 3 })
 */
export function stopLoops<T extends Tools, Context>(options: StopLoopsOptions): Guard<T, Context> {
  checkGuard('stopLoops', options, { repeats: optional(COUNT), vetoes: optional(COUNT) });
  const { name, repeats = 3, vetoes = 5 } = options;
  return (tools) => ({
    name,
    holdsText: false,
    pre(call, run) {
      const past = run.exchange.calls as readonly PastCall[];
      for (let length = 1; length <= LONGEST_CYCLE; length++) {
        // Different calls are no cycle until they have come round a second time.
        const rounds = length > 1 && repeats === 1 ? 2 : repeats;
        if (!goesRound(tools, past, call, length, rounds)) continue;
        const what = length === 1 ? 'call was' : `${length} calls were`;
        return veto(`the same ${what} already made ${rounds} times in a row`, { onVeto: 'stop' });
      }
    },
    reply(reply, run) {
      if (reply.calls.length === 0) return;
      const { length } = run.exchange.vetoes;
      return length < vetoes ? undefined : veto(`the model kept trying after ${length} vetoes`, { onVeto: 'stop' });
    },
  });
}
