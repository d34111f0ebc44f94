import type { EffectCall, PastCall, Run } from '../../api/hook.js';
import { deepFreeze } from '../../basics/json.js';
import type { CallRecord, RunRecord } from '../record/record.js';

const EFFECTS = new Set(['done', 'running', 'unknown']);

// Records are immutable, so a past call is copied and frozen once, however long the run gets.
const views = new WeakMap<CallRecord, PastCall>();

function viewOf(call: CallRecord): PastCall {
  let view = views.get(call);
  if (!view) {
    const { tool, args, result, withheld } = call;
    // A cleared call counts as running: it is about to be, and its neighbour must be judged as if it were.
    const status = call.status === 'cleared' ? 'running' : call.status;
    view = deepFreeze({ tool, args, status, result, withheld }) as PastCall;
    views.set(call, view);
  }
  return view;
}

/** The run as hooks see it: read-only to any depth. */
export function runView(record: RunRecord, now: number): Run {
  let calls: readonly PastCall[] | undefined;
  const decided = () => {
    calls ??= Object.freeze(
      record.calls.filter(({ status }) => status !== 'pending' && status !== 'waiting').map(viewOf),
    );
    return calls;
  };
  return Object.freeze({
    get calls() {
      return decided();
    },
    get effects() {
      return Object.freeze(decided().filter((call): call is EffectCall => EFFECTS.has(call.status)));
    },
    vetoes: deepFreeze(record.vetoes),
    context: deepFreeze(record.settings.context ?? undefined),
    usage: deepFreeze(record.usage),
    turn: record.turn,
    now,
    startedAt: record.settings.startedAt,
  });
}
