import { condition, defineSignal, defineUpdate, setHandler, workflowInfo } from '@temporalio/workflow';
import type { Agent } from '../../api/define-agent.js';
import { UsageError } from '../../basics/errors.js';
import { isObject } from '../../basics/json.js';
import { approved, checkAnswer, denied, parseRequestId, requestOf, type ToAnswer } from '../../core/calls/approval.js';
import {
  deferral,
  lateArrival,
  newsWhileIdle,
  nextExpiry,
  openRequests,
  takeArrival,
} from '../../core/calls/arrivals.js';
import type { CallIn } from '../../core/calls/call.js';
import { isDeferred } from '../../core/calls/later.js';
import { callAt } from '../../core/record/record.js';
import type { Fact, Step } from '../../format/facts.js';
import { cut } from '../../format/limits.js';
import { COMPLETED_SIGNAL } from '../../format/operations.js';
import { UPDATE } from '../../format/protocol.js';
import type { RunState } from '../run-state.js';
import { summary } from '../summaries.js';
import { validator } from '../validator.js';
import type { RequestList } from './request-list.js';

type Given = { id?: unknown; seen?: number } | undefined;

/** Takes people's answers and late outcomes, and waits for them. */
export class Answers {
  constructor(
    private readonly agent: Agent,
    private readonly run: RunState,
    private readonly list: RequestList,
    private readonly inbox: { hasMessage: boolean; count: number },
  ) {
    this.accept(UPDATE.approve, '{ id, by, roles?, args?, seen? }', approved);
    this.accept(UPDATE.deny, '{ id, by, roles?, reason? }', denied);
    setHandler(defineSignal<[unknown]>(COMPLETED_SIGNAL), (given) => this.complete(given), {
      description: 'Sent by `complete`, with the outcome of a write that was to come later.',
    });
  }

  /** Waits for the calls in hand. In a conversation, their requests step aside for whatever else needs the run. */
  async ask(step: Step<'ask' | 'awaitOutcome'>): Promise<Fact[]> {
    const { run } = this;
    const { settings, task } = run.record;
    // An earlier release kept a message waiting behind a sub-agent's request.
    const mayYield = settings.chat && (!task || 'yields' in step);
    const isNeeded = () => (mayYield && this.inbox.hasMessage) || !!lateArrival(run.record, run.arrivals);
    const canGoOn = () => !!takeArrival(run.record, run.arrivals);
    this.list.update('at once');
    await this.wait(() => canGoOn() || isNeeded());
    return canGoOn() || run.halted || !isNeeded() ? [] : deferral(run.record);
  }

  /** Between two exchanges, waits for the deferred calls or a message. Undefined if no call is to be dealt with. */
  async whileIdle(): Promise<Fact[] | undefined> {
    this.list.dropWithdrawn();
    await this.wait(() => this.inbox.hasMessage || !!this.news);
    return this.news;
  }

  /** Undefined unless something has come that an idle run must take in. */
  get news(): Fact[] | undefined {
    return newsWhileIdle(this.run.record, this.run.arrivals);
  }

  private async wait(until: () => boolean): Promise<void> {
    const { run } = this;
    const expiry = nextExpiry(run.record);
    if (!expiry) return;
    const { at, arrival } = expiry;
    const what = arrival.type === 'overdue' ? 'wait for the outcome of' : 'wait for approval of';
    await run.untilCancelled(async () => {
      const options = { summary: summary(what, callAt(run.record, arrival.call).tool) };
      const isInTime = await condition(until, Math.max(1, at - Date.now()), options);
      // What came together with the timeout stands before this, and so wins.
      if (!isInTime || Date.now() >= at) run.arrive(arrival);
      return [];
    });
    this.list.update('at once', { withoutHalted: true });
  }

  private accept(name: string, shape: string, toAnswer: ToAnswer): void {
    const { agent, run } = this;
    setHandler(
      defineUpdate<void, [Given]>(name),
      (given) => {
        // This runs on replay too, under whatever schemas are deployed by then, so it must use none.
        run.door.passed(given);
        const call = this.addressee(given);
        if (!call) return;
        run.arrive(toAnswer(call, given, Date.now()));
        // The loop may be busy with something else for a long time yet.
        this.list.update();
      },
      {
        description: `Answers a request that waits: ${shape}`,
        validator: validator((given: Given) => {
          const call = this.stillWaiting(given);
          const state = { agent, record: run.record, messages: this.inbox.count };
          checkAnswer(state, call, toAnswer(call, given, Date.now()), given?.seen);
        }),
      },
    );
  }

  private idOf(call: CallIn<'waiting'>): string {
    return requestOf(workflowInfo().workflowId, this.run.record, call).id;
  }

  /** Goes by the request's number alone, since a history can be replayed under another workflow id. */
  private addressee(given: Given): CallIn<'waiting'> | undefined {
    const { run, id } = parseRequestId(String(given?.id));
    const { record, arrivals } = this.run;
    return openRequests(record, arrivals).find((call) => requestOf(run, record, call).id === id);
  }

  private stillWaiting(given: Given): CallIn<'waiting'> {
    if (typeof given?.id !== 'string') throw new UsageError('An answer needs the `id` of its request.');
    const { record, arrivals, cancelled, halted } = this.run;
    const waits = ({ position, question }: CallIn<'waiting'>) =>
      Date.now() < question.deadline && !(isDeferred(record, position) ? cancelled : halted) && !record.run.outcome;
    const call = this.addressee(given);
    if (call && waits(call) && this.idOf(call) === parseRequestId(given.id).id) return call;
    const [other] = openRequests(record, arrivals).filter(waits);
    const instead = other ? ` The one that waits is ${this.idOf(other)}.` : '';
    throw new UsageError(
      `Request ${parseRequestId(given.id).id} is not waiting: it was answered, ran out of time or never existed.${instead}`,
      { code: 'closed' },
    );
  }

  /** A signal cannot be refused, so one that makes no sense is dropped. */
  private complete(given: unknown): void {
    const { firstRunId, call, outcome } = isObject(given) ? given : ({} as Record<string, unknown>);
    if (firstRunId !== this.run.key || typeof call !== 'number' || !isObject(outcome)) return;
    if (this.run.arrivals.some((each) => each.type === 'completed' && each.call === call)) return;
    const { result = null, error } = outcome;
    this.run.arrive({
      type: 'completed',
      call,
      outcome: typeof error === 'string' ? { error: cut(error) } : { result },
    });
  }
}
