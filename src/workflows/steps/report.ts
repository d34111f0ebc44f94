import { defineSignal, scheduleActivity, setHandler } from '@temporalio/workflow';
import { isObject, type Json } from '../../basics/json.js';
import { lostCall } from '../../core/calls/later.js';
import { SILENCE_MS } from '../../core/calls/timing.js';
import { callAt } from '../../core/record/record.js';
import type { Fact, FactOf, Step } from '../../format/facts.js';
import { head } from '../../format/limits.js';
import { HAPPENED_SIGNAL, RESOLVED_SIGNAL } from '../../format/operations.js';
import { ACTIVITY, type ToolInput } from '../../format/protocol.js';
import { causeOf } from '../failures.js';
import type { RunState } from '../run-state.js';
import { summary } from '../summaries.js';

const NAME_BYTES = 800;

/** Reports a run's unknown writes, and hears what operators find out about them. */
export class UnknownCalls {
  /** The loop takes these in at its next decision. */
  readonly resolutions: FactOf<'resolved'>[];

  constructor(private readonly run: RunState) {
    this.resolutions = run.handed?.resolutions ?? [];
    for (const [name, happened] of [
      [RESOLVED_SIGNAL, false],
      [HAPPENED_SIGNAL, true],
    ] as const) {
      setHandler(
        defineSignal<[unknown]>(name),
        (given) => {
          const { firstRunId, call, by } = isObject(given) ? given : ({} as Record<string, unknown>);
          if (firstRunId !== run.key || typeof call !== 'number' || typeof by !== 'string') return;
          this.resolutions.push({ type: 'resolved', call, by: head(by, NAME_BYTES), ...(happened && { happened }) });
        },
        {
          description: `Sent by \`loop-veto resolve\`, for an unknown write that did ${happened ? '' : 'not '}happen.`,
        },
      );
    }
  }

  /** A cancel does not cut this short, since nobody would then learn of the write. */
  async report({ call: position }: Step<'report'>): Promise<Fact[]> {
    const { run } = this;
    const call = callAt(run.record, position);
    const { effect = 'write', timeoutMs = SILENCE_MS } = call.plan ?? {};
    const input: ToolInput = {
      ...run.identityOf(position),
      effect,
      timeoutMs,
      ...run.owner,
      approvedBy: call.approvedBy,
    };
    const found = await scheduleActivity<{ result: Json } | null>(ACTIVITY.reconcile, [input, call.tool], {
      startToCloseTimeout: timeoutMs + SILENCE_MS,
      heartbeatTimeout: SILENCE_MS,
      retry: { maximumAttempts: 2 },
      summary: summary('look up the outcome of', call.tool),
    }).catch(() => null);
    if (found) return [{ type: 'reconciled', call: position, result: found.result }];

    const lost = lostCall(run.key, run.record.settings, call, Date.now());
    const failure = await scheduleActivity(ACTIVITY.record, [lost], {
      startToCloseTimeout: '15s',
      retry: { maximumInterval: '30s', maximumAttempts: 30 },
      summary: summary('record as unknown:', call.tool),
    }).then(
      () => ({}),
      (error: unknown) => ({ error: causeOf(error).message }),
    );
    // `complete` signals and then looks for a record, and this does the reverse, so one of the two sees the other.
    const came = run.arrivals.find((each) => each.type === 'completed' && each.call === position);
    if (came?.type === 'completed') {
      await scheduleActivity(ACTIVITY.resolve, [lost, 'result' in came.outcome], {
        startToCloseTimeout: '15s',
        retry: { maximumAttempts: 5 },
        summary: summary('strike off the unknown', call.tool),
      }).catch(() => {});
      return [];
    }
    // Awaited, because an activity is dropped when its run closes, and the run may be about to.
    await scheduleActivity(ACTIVITY.notifyUnknown, [lost], {
      startToCloseTimeout: '10s',
      retry: { initialInterval: '500ms', maximumAttempts: 5 },
      summary: summary('tell people of unknown', call.tool),
    }).catch(() => {});
    return [{ type: 'reported', call: position, ...failure }];
  }
}
