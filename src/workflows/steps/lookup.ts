import { ActivityFailure, scheduleActivity } from '@temporalio/workflow';
import { MODEL_ACTIVITY_MS, SILENCE_MS } from '../../core/calls/timing.js';
import { abandoned } from '../../core/estimate.js';
import { findingIn } from '../../core/question.js';
import { lookupOf } from '../../core/record/record.js';
import { isConversation } from '../../core/scopes/scope.js';
import type { Fact, Replied } from '../../format/facts.js';
import { found, type Lookup, notFound } from '../../format/lookups.js';
import { ACTIVITY, type QuestionInput } from '../../format/protocol.js';
import { causeOf } from '../failures.js';
import type { RunState } from '../run-state.js';
import { summary } from '../summaries.js';
import { startTool } from './dispatch.js';

/** A call is waiting on the answer, so a question gets fewer attempts than a turn. */
const QUESTION_ATTEMPTS = 3;

/** Fetches what a hook has asked for. */
export class LookupCalls {
  reads: number;

  constructor(private readonly run: RunState) {
    this.reads = run.handed?.reads ?? 0;
  }

  async fetch(): Promise<Fact[]> {
    const lookup = lookupOf(this.run.record);
    const sentAt = Date.now();
    try {
      return [await this.run.interruptible(() => this.start(lookup))];
    } catch (error) {
      if (!this.run.halted) return [notFound(causeOf(error).message)];
      // With no finding, the loop sees the cancel or interrupt first and does not take it for the failure of a rule.
      const isPaidFor = error instanceof ActivityFailure && lookup.request.kind === 'model' && !lookup.shadowed;
      return isPaidFor ? [abandoned(this.run.record, { step: 'lookup' }, Date.now() - sentAt)] : [];
    }
  }

  private async start({ by, request }: Lookup): Promise<Fact> {
    const { run } = this;
    if (request.kind === 'read') {
      // A negative position tells a look-up from a call, in history and in its idempotency key.
      const identity = { firstRunId: run.key, call: -++this.reads, args: request.filled ?? request.args };
      return found((await startTool(run, 'look up', request.tool, identity, request.plan)).result);
    }
    const { turn, settings } = run.record;
    const attended = isConversation(run.record) || undefined;
    const input: QuestionInput = { ...request, model: request.model ?? settings.model, turn, attended };
    const replied = await scheduleActivity<Replied>(ACTIVITY.question, [input], {
      startToCloseTimeout: MODEL_ACTIVITY_MS,
      heartbeatTimeout: SILENCE_MS,
      retry: { initialInterval: '1s', maximumAttempts: QUESTION_ATTEMPTS },
      cancellationType: 'TRY_CANCEL',
      summary: summary('ask a model for', by),
    });
    return findingIn(replied, request);
  }
}
