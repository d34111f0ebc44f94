import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Client } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import type { Agent } from '../api/define-agent.js';
import { messageOf, UsageError } from '../basics/errors.js';
import type { RunInput } from '../core/input.js';
import { CALL_KNOWN, type ExpectedChat, GATE, type GateRequest, type GateState } from '../format/protocol.js';
import { nameOf } from './arguments.js';
import { inClosedRun, withText } from './call-history.js';
import { fewAtOnce } from './few-at-once.js';
import { begin, CHAT_IDLE, type Placement } from './start.js';
import { tenantOf } from './tenants.js';
import { update } from './updates.js';

/** Temporal or the workers could not be reached. To make the call again safely, give it this `callId`. */
export class GateError extends Error {
  override name = 'GateError';
  constructor(
    why: string,
    readonly mayStillRun: boolean,
    readonly callId: string,
    options?: ErrorOptions,
  ) {
    const fate = mayStillRun
      ? 'may still run, so make it again only with the same callId'
      : 'did not run, and will not';
    super(`${why}. The call ${fate}.`, options);
  }
}

/** A call that is silent for this long has its run asked for a sign of life, which gets that long. */
const [QUIET_MS, PING_MS] = [4000, 12_000];
const LEAVE_MS = 1000;

const keyOf = (client: Client, id: string) => JSON.stringify([client.options.namespace, tenantOf(client), id]);

/** Temporal allows a run ten updates at once. An eleventh aborts the others too, so many calls would all get nowhere. */
const inTurn = fewAtOnce(8);

/** The server holds only one query for a busy run, so the calls of a process share one. */
const pings = new Map<string, Promise<boolean>>();

function hasWorker(client: Client, id: string): Promise<boolean> {
  const key = keyOf(client, id);
  async function ask(deadline: number): Promise<boolean> {
    const query = () => client.workflow.getHandle(id).query<boolean>(GATE.ping);
    const isAnswered = await client.withDeadline(deadline, query).catch(() => false);
    return isAnswered || (Date.now() < deadline && sleep(250, deadline, { ref: false }).then(ask));
  }
  const ping = pings.get(key) ?? ask(Date.now() + PING_MS).finally(() => pings.delete(key));
  pings.set(key, ping);
  return ping;
}

type Settings = Placement & Partial<RunInput>;
const PENDING: GateState = { position: -1, status: 'pending', text: '', result: null };

export class Attempt {
  private readonly expected: ExpectedChat;
  /** False only while it is known that the run does not have the call. */
  private mayBeSent = true;
  private isMissing = false;

  constructor(
    private readonly client: Client,
    private readonly agent: Agent | string,
    private readonly id: string,
    private readonly request: GateRequest,
    private readonly settings: Settings,
  ) {
    this.expected = { agent: nameOf(agent), context: settings.context, user: settings.user };
  }

  async within(waitMs: number, signal: AbortSignal | undefined): Promise<GateState> {
    const over = new AbortController();
    // A `Connection` leaves a listener behind for every request.
    setMaxListeners(0, over.signal);
    const stop = signal ? AbortSignal.any([over.signal, signal]) : over.signal;
    let state = PENDING;
    try {
      const settled = this.client.withAbortSignal(over.signal, () => this.settle(over.signal));
      state = await Promise.race([settled, this.watch(Date.now() + waitMs, stop)]);
      return state;
    } catch (error) {
      signal?.throwIfAborted();
      if (error instanceof UsageError) state = { ...state, status: 'invalid' };
      if (error instanceof UsageError || error instanceof GateError) throw error;
      throw this.unreachable(`Temporal did not take the call: ${messageOf(error)}`, error);
    } finally {
      over.abort();
      if (state.status === 'pending' && this.mayBeSent) await this.leave();
    }
  }

  private async settle(signal: AbortSignal): Promise<GateState> {
    for (let tries = 0; ; tries++) {
      const state = await inTurn(keyOf(this.client, this.id), async () => {
        signal.throwIfAborted();
        return this.send();
      }).catch((error: unknown) => this.recover(error, signal));
      if (state.status !== 'pending') return state.text ? state : withText(this.client, this.id, this.request, state);
      // Too many callers wait in the run already, or it is rolling over.
      if (tries > 0) await sleep(Math.min(1000, 20 * 2 ** tries), undefined, { signal });
      signal.throwIfAborted();
    }
  }

  private send(more?: { left: true }): Promise<GateState> {
    this.mayBeSent = true;
    const request = more ? { ...this.request, said: undefined, ...more } : this.request;
    return update<GateState>(this.client, this.id, GATE.call, [request, this.expected]);
  }

  private async recover(error: unknown, signal: AbortSignal): Promise<GateState> {
    if (!(error instanceof UsageError)) throw error;
    const { cause, code } = error;
    if (cause instanceof ApplicationFailure && cause.type === CALL_KNOWN) return cause.details?.[0] as GateState;
    if (code === 'busy') return PENDING;
    if (code === 'closed') return inClosedRun(this.client, this.id, this.request, error);
    if (code !== 'not_found') throw error;
    signal.throwIfAborted();
    // Of two first calls at once, one begins the run and both are sent to it. Another tenant's run stays not found.
    const wasMissing = this.isMissing;
    [this.isMissing, this.mayBeSent] = [true, false];
    const { idle = CHAT_IDLE, ...settings } = this.settings;
    if (!(await begin(this.client, this.agent, this.id, { ...settings, idle, gate: true })) && wasMissing) throw error;
    return PENDING;
  }

  /** Ends the wait when its time is up, or as soon as no worker answers for the run. */
  private async watch(deadline: number, signal: AbortSignal): Promise<GateState> {
    for (;;) {
      await sleep(Math.max(0, Math.min(QUIET_MS, deadline - Date.now())), undefined, { signal });
      const isAlive = await Promise.race([hasWorker(this.client, this.id), sleep(PING_MS, false, { signal })]);
      if (!isAlive) throw this.unreachable(`No worker answers for run ${this.id}, or Temporal cannot be reached`);
      if (Date.now() >= deadline) return PENDING;
    }
  }

  /** Tells the run that nobody will get the outcome, so that it keeps that for the next equal call. */
  private async leave(): Promise<void> {
    const told = this.client.withDeadline(Date.now() + LEAVE_MS, () => this.send({ left: true })).catch(() => {});
    await Promise.race([told, sleep(LEAVE_MS, undefined, { ref: false })]);
  }

  private unreachable(why: string, cause?: unknown): GateError {
    return new GateError(why, this.mayBeSent, this.request.callId, { cause });
  }
}
