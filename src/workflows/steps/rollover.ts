import { allHandlersFinished, condition, makeContinueAsNewFunc, workflowInfo } from '@temporalio/workflow';
import { stillWanted } from '../../core/calls/arrivals.js';
import type { Situation } from '../../core/ports.js';
import { pack } from '../../core/record/pack.js';
import type { RunRecord } from '../../core/record/record.js';
import type { Fact } from '../../format/facts.js';
import type { Handover } from '../../format/handover.js';
import { LIMITS, storedSize } from '../../format/limits.js';
import { ROLLOVER_MEMO } from '../../format/protocol.js';
import { handoverIn } from '../../format/read-handover.js';
import { FORMAT } from '../../format/versions.js';
import { labelsToHandOver } from '../lifecycle.js';
import type { RunState } from '../run-state.js';
import type { Gate } from './gate.js';
import type { Inbox } from './idle.js';
import type { LookupCalls } from './lookup.js';
import type { UnknownCalls } from './report.js';
import type { RequestList } from './request-list.js';

/** What this execution was handed, if it goes on from another. No caller can start a run with a record of their own. */
export function handedOver(input: unknown): Handover | undefined {
  const { attempt, continuedFromExecutionRunId, cronSchedule } = workflowInfo();
  return attempt === 1 && continuedFromExecutionRunId && !cronSchedule ? handoverIn(input) : undefined;
}

/** Hands a run over to a new execution. */
export class Rollovers {
  constructor(
    private readonly run: RunState,
    private readonly parts: {
      gate: Gate;
      inbox: Inbox;
      requests: RequestList;
      unknowns: UnknownCalls;
      lookups: LookupCalls;
    },
  ) {}

  check(record: RunRecord): ReturnType<Situation['handover']> {
    // Temporal would give the input of the new execution to every later firing, and it drops an unfinished activity.
    if (workflowInfo().cronSchedule || this.parts.requests.isNotifying) return 'not now';
    return storedSize(this.handover(record)) <= LIMITS.carriedBytes ? 'fits' : 'too large';
  }

  /**
   * Whatever reaches the server while this task runs makes Temporal refuse the command and repeat the task, or is sent
   * to the new execution. So only what the workflow has seen needs handing over.
   */
  async rollOver(): Promise<Fact[]> {
    const { record, halted } = this.run;
    // A cancel or large messages can have come while the decision was being stored. The loop then decides again.
    if (halted || storedSize(this.handover(record)) > LIMITS.storedResultBytes) return [];
    this.parts.requests.dropWithdrawn();
    await (this.parts.inbox.close() ?? condition(allHandlersFinished));
    const labelled = labelsToHandOver(this.run);
    const memo = { ...labelled.memo, [ROLLOVER_MEMO]: { startedAt: record.settings.startedAt } };
    return makeContinueAsNewFunc({ ...labelled, memo })({ handover: this.handover(record) });
  }

  private handover(record: RunRecord): Handover {
    const { inbox, unknowns, lookups } = this.parts;
    return {
      format: FORMAT,
      record: pack(record),
      inbox: inbox.handOver(),
      arrivals: stillWanted(record, this.run.arrivals),
      resolutions: unknowns.resolutions.filter(({ call }) => record.later.includes(call)),
      gate: this.parts.gate.handOver(),
      reads: lookups.reads,
    };
  }
}
