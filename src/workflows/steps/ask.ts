import {
  condition,
  defineUpdate,
  patched,
  scheduleActivity,
  setCurrentDetails,
  setHandler,
  workflowInfo,
} from '@temporalio/workflow';
import type { Agent } from '../../api/define-agent.js';
import { UsageError } from '../../basics/errors.js';
import { approved, checkEdit, denied, expired, parseRequestId, requestOf } from '../../core/calls/approval.js';
import type { CallIn, CallRecord } from '../../core/calls/call.js';
import { expectIn } from '../../core/calls/call.js';
import { deferredCall } from '../../core/calls/later.js';
import * as notices from '../../core/notices.js';
import { callAt } from '../../core/record/record.js';
import type { Fact, Step } from '../../format/facts.js';
import { LIMITS, storedSize } from '../../format/limits.js';
import type { RunMemo } from '../../format/protocol.js';
import { ACTIVITY, UPDATE } from '../../format/protocol.js';
import type { ApprovalRequest } from '../../format/terms.js';
import { setMemo } from '../lifecycle.js';
import type { RunState } from '../run-state.js';
import { inline, summary } from '../summaries.js';
import { validator } from '../validator.js';

/** From this patch on, a deferred request outlasts an interrupt, and leaves the lists as soon as it is answered. */
const LASTING = 'lasting-requests';

type Addressed = { id?: unknown } | undefined;
type Open = { call: CallIn<'waiting'>; request: ApprovalRequest; deadline: number; answer?: Fact | undefined };

/** Waits for a person's answer, which arrives as an update. */
export class Approvals {
  private open: Open | undefined;
  private notifying = 0;

  constructor(
    private readonly agent: Agent,
    private readonly run: RunState,
  ) {
    // A request outlives a rollover. The memo that lists it comes with the execution, and people have been told.
    const deferred = deferredCall(run.record);
    if (deferred) this.openFor(deferred).answer = run.handed?.answer;
    // Last, because a handler is at once given the updates that came with the execution's first task.
    this.accept(UPDATE.approve, '{ id, by, args? }', approved);
    this.accept(UPDATE.deny, '{ id, by, reason? }', denied);
  }

  /** The answer to the open request, if it has come and the loop has yet to take it in. */
  get answer(): Fact | undefined {
    return this.open?.answer;
  }

  get isNotifying(): boolean {
    return this.notifying > 0;
  }

  private get isDeferred(): boolean {
    return deferredCall(this.run.record) !== undefined;
  }

  /** Opens a request and waits for its answer. In a conversation, `hasMessage` ends the wait and leaves the request open. */
  async ask({ call: position }: Step<'ask'>, hasMessage: () => boolean): Promise<Fact[]> {
    const call = expectIn(callAt(this.run.record, position), 'waiting');
    const { request } = this.openFor(call);
    setMemo(memoOf(request));
    this.notify(request);
    // A message cannot join a sub-agent's transcript, so it waits for the task to end.
    const { settings, task } = this.run.record;
    const facts = await this.wait(() => settings.chat === true && !task && hasMessage());
    return facts ?? [{ type: 'deferred', call: position, answer: notices.waiting(call.tool) }];
  }

  /** Waits for the answer to the open request. Undefined if there is none by the time that `until` holds. */
  async wait(until: () => boolean): Promise<Fact[] | undefined> {
    const { open } = this;
    if (!open) return undefined;
    const facts = await this.run.untilCancelled(async () => {
      await condition(() => open.answer !== undefined || until(), Math.max(1, open.deadline - Date.now()), {
        summary: summary('wait for approval of', open.call.tool),
      });
      if (open.answer) return [open.answer];
      return until() && Date.now() < open.deadline ? [] : [expired(open.call)];
    });
    if (facts.length === 0 && !this.run.halted) return undefined;
    if (!open.answer && facts.length === 0 && !this.run.cancelled && this.isDeferred && patched(LASTING))
      return undefined;
    this.close();
    // An answer that came together with an interrupt or a cancel has been accepted, and must not be lost.
    return open.answer ? [open.answer] : facts;
  }

  /** Takes the request off the lists once the loop has withdrawn it. */
  closeIfWithdrawn(): void {
    if (this.open && !this.isDeferred) this.close();
  }

  private openFor(call: CallIn<'waiting'>): Open {
    const request = requestOf(workflowInfo().workflowId, this.run.record, call);
    setCurrentDetails(howToAnswer(request));
    this.open = { call, request, deadline: call.question.deadline };
    return this.open;
  }

  /** Not awaited: the request stands whether or not anybody hears of it. */
  private notify(request: ApprovalRequest): void {
    const done = () => this.notifying--;
    this.notifying++;
    scheduleActivity(ACTIVITY.notify, [request], {
      startToCloseTimeout: '1m',
      retry: { maximumAttempts: 5 },
      summary: summary('tell people of', request.id),
    }).then(done, done);
  }

  private close(): void {
    this.open = undefined;
    this.unlist();
  }

  private unlist(): void {
    setMemo({});
    setCurrentDetails('');
  }

  private accept(name: string, shape: string, toFact: (call: CallRecord, given: unknown) => Fact): void {
    setHandler(
      defineUpdate<void, [Addressed]>(name),
      (given) => {
        // This runs on replay too, under whatever schemas are deployed by then, so it must use none.
        this.run.door.passed(given);
        if (!this.open) return;
        this.open.answer = toFact(this.open.call, given);
        // The loop takes the answer in only once the exchange under way is over.
        if (this.isDeferred && patched(LASTING)) this.unlist();
      },
      {
        description: `Answers the request that waits: ${shape}`,
        validator: validator((given: Addressed) => {
          const { call } = this.addressed(given);
          checkEdit(this.agent, this.run.record, call, toFact(call, given));
        }),
      },
    );
  }

  private addressed(given: Addressed): Open {
    if (typeof given?.id !== 'string') throw new UsageError('An answer needs the `id` of its request.');
    const { id } = parseRequestId(given.id);
    const { open } = this;
    const waiting =
      open &&
      !open.answer &&
      Date.now() < open.deadline &&
      !(this.isDeferred ? this.run.cancelled : this.run.halted) &&
      !this.run.record.run.outcome &&
      this.run.record.calls[open.call.position]?.phase === 'waiting';
    if (waiting && open.request.id === id) return open;
    const instead = waiting ? ` The one that waits is ${open.request.id}.` : '';
    throw new UsageError(`Request ${id} is not waiting: it was answered, ran out of time or never existed.${instead}`);
  }
}

const memoOf = (request: ApprovalRequest): RunMemo =>
  storedSize(request) <= LIMITS.memoBytes
    ? { waiting: request }
    : { waiting: { ...request, args: null, context: null }, abridged: true };

const howToAnswer = ({ id, tool, args, reason, deadline }: ApprovalRequest): string =>
  [
    `**Waiting for approval** until ${deadline}: ${inline(reason, 2000)}`,
    inline(`${tool} ${JSON.stringify(args)}`, 8000),
    `Send the update \`approve\` or \`deny\` with your name as \`by\`: ${inline(JSON.stringify({ id, by: '' }), 2000)}`,
  ].join('\n\n');
