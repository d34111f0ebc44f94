// Keeps the world outside told of a run's requests: in its memo, in the Web UI and through the callbacks.
import {
  CancellationScope,
  condition,
  patched,
  scheduleActivity,
  setCurrentDetails,
  workflowInfo,
} from '@temporalio/workflow';
import { closingOf, requestOf } from '../../core/calls/approval.js';
import { openRequests } from '../../core/calls/arrivals.js';
import { describeAuthority } from '../../core/calls/authority.js';
import { isDeferred } from '../../core/calls/later.js';
import type { RunRecord } from '../../core/record/record.js';
import type { Fact } from '../../format/facts.js';
import { LIMITS, storedSize } from '../../format/limits.js';
import { ACTIVITY, type RunMemo } from '../../format/protocol.js';
import type { ApprovalRequest } from '../../format/terms.js';
import { setMemo } from '../lifecycle.js';
import type { RunState } from '../run-state.js';
import { inline, summary } from '../summaries.js';

/**
 * From this patch on, the list follows every change, a deferred request outlasts an interrupt, and the end of a request
 * is reported. Before it, the list changed only as a wait began or ended.
 */
const FOLLOWS = 'request-lists';
const SHOWN_IN_DETAILS = 5;

export class RequestList {
  private listed: ApprovalRequest[];
  /** The highest number of a request that people have been told of. */
  private announced: number;
  private readonly unfinished = { notify: 0, notifyClosed: 0 };

  constructor(private readonly run: RunState) {
    // Requests outlive a rollover. The memo that lists them comes with the execution, and people have been told.
    this.listed = openRequests(run.record, []).map((call) => this.requestOf(run.record, call));
    this.announced = run.record.questions;
    if (this.listed.length > 0) setCurrentDetails(howToAnswer(this.listed));
  }

  get isNotifying(): boolean {
    return this.unfinished.notify + this.unfinished.notifyClosed > 0;
  }

  /** `at once` marks the places where every release has listed a request or taken it off. */
  update(when?: 'at once', { withoutHalted = false } = {}): void {
    const { record, arrivals, halted, cancelled } = this.run;
    if (this.listed.length === 0 && record.questions === this.announced) return;
    const stays = (position: number) => isDeferred(record, position) && !cancelled && patched(FOLLOWS);
    const calls = openRequests(record, arrivals).filter(({ position }) => !withoutHalted || !halted || stays(position));
    const requests = calls.map((call) => this.requestOf(record, call));
    const differsIn = (gist: (request: ApprovalRequest) => unknown) =>
      String(requests.map(gist)) !== String(this.listed.map(gist));
    if (!differsIn(({ id, message, approvedBy }) => [id, message, approvedBy?.length])) return;
    if (!(when && differsIn(({ id }) => id)) && !patched(FOLLOWS)) return;
    this.listed = requests;
    setCurrentDetails(howToAnswer(requests));
    setMemo(memoOf(requests));
    for (const [index, request] of requests.entries())
      if ((calls[index]?.question.number ?? 0) > this.announced) this.tell('notify', request.id, request);
    this.announced = record.questions;
  }

  /** Takes off a request that the loop has withdrawn. */
  dropWithdrawn(): void {
    if (openRequests(this.run.record, []).length === 0) this.update('at once');
  }

  /** Reports a request that a fact has ended. */
  witness(fact: Fact, before: RunRecord, after: RunRecord): void {
    const call = 'call' in fact ? before.calls[fact.call] : undefined;
    if (call?.phase !== 'waiting' || after.calls[call.position]?.phase === 'waiting') return;
    if (call.question.number > this.announced || !patched(FOLLOWS)) return;
    const request = this.requestOf(before, call);
    this.tell('notifyClosed', request.id, closingOf(request, fact));
  }

  /** An activity is dropped when its run closes, and a button would then stay for good. */
  flush(): Promise<void> | undefined {
    return this.unfinished.notifyClosed > 0 ? condition(() => this.unfinished.notifyClosed === 0) : undefined;
  }

  private requestOf(record: RunRecord, call: Parameters<typeof requestOf>[2]): ApprovalRequest {
    return requestOf(workflowInfo().workflowId, record, call);
  }

  /** Not awaited: a request stands or falls whether or not anybody hears of it. */
  private tell(activity: 'notify' | 'notifyClosed', id: string, what: object): void {
    const done = () => this.unfinished[activity]--;
    const isNew = activity === 'notify';
    this.unfinished[activity]++;
    CancellationScope.nonCancellable(() =>
      scheduleActivity(ACTIVITY[activity], [what], {
        ...(isNew ? { startToCloseTimeout: '1m' } : { startToCloseTimeout: '10s', scheduleToCloseTimeout: '30s' }),
        retry: { maximumAttempts: 5 },
        summary: summary(isNew ? 'tell people of' : 'tell people of the end of', id),
      }),
    ).then(done, done);
  }
}

function memoOf([waiting, ...others]: readonly ApprovalRequest[]): RunMemo {
  if (!waiting) return {};
  const withMore = (more: RunMemo['more'] & object) => (more.length > 0 ? { more } : {});
  const whole = { waiting, ...withMore(others.map(({ context, lastMessage, ...own }) => own)) };
  if (storedSize(whole) <= LIMITS.memoBytes) return whole;
  const more = withMore(others.map(({ id, approvedBy }) => ({ id, approvedBy })));
  return { waiting: { ...waiting, args: null, context: null }, ...more, abridged: true };
}

function howToAnswer(requests: readonly ApprovalRequest[]): string {
  const parts = requests.slice(0, SHOWN_IN_DETAILS).flatMap((request) => {
    const { id, tool, args, reason, deadline, from } = request;
    const authority = describeAuthority(request);
    const answer = JSON.stringify({ id, by: '', ...(Array.isArray(from) && { roles: [] }) });
    return [
      `**Waiting for approval**${authority ? ` by ${inline(authority, 500)}` : ''} until ${deadline}: ${inline(reason, 2000)}`,
      inline(`${tool} ${JSON.stringify(args)}`, 8000),
      `Send the update \`approve\` or \`deny\` with your name as \`by\`: ${inline(answer, 2000)}`,
    ];
  });
  const hidden = requests.length - SHOWN_IN_DETAILS;
  return [...parts, ...(hidden > 0 ? [`\`loop-veto approvals\` lists ${hidden} more.`] : [])].join('\n\n');
}
