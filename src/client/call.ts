// Sending one call of another agent loop through a gated run.

import { randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { type Agent, checkAgent } from '../api/define-agent.js';
import type { CallStatus } from '../api/hook.js';
import { type Duration, toMs } from '../basics/duration.js';
import { asStored, type Json, orRefuseAsJson } from '../basics/json.js';
import { requireOptions } from '../basics/options.js';
import { checkRequest, checkUnchecked } from '../core/gate.js';
import type { RunInput } from '../core/input.js';
import * as notices from '../core/notices.js';
import type { ApprovalRequest, Utterance } from '../format/terms.js';
import { checkSignal } from './arguments.js';
import { Attempt } from './call-attempt.js';
import { checkId, clientFor, type Placement } from './start.js';

/** The run's settings, such as `idle`, count only for the call that begins it. */
export interface CallOptions<Context = unknown>
  extends Pick<RunInput, 'user' | 'tenant' | 'model' | 'onVeto' | 'idle' | 'rollover'>,
    Pick<Placement, 'taskQueue'> {
  /** The run's id. Calls with one id share its limits. */
  id: string;
  tool: string;
  args?: unknown;
  /**
   * A call with an id that the run has seen never acts again, and gives that call's present state.
   * With no id, a call joins an equal one that is running or whose outcome nobody has been given.
   */
  callId?: string | undefined;
  /** The messages since the last call, for rules that read `run.messages`. */
  said?: readonly Pick<Utterance, 'role' | 'text'>[] | undefined;
  /** The hooks whose `prompt`, `reply` and `meter` you accept cannot apply. Any other such hook is refused. */
  unchecked?: readonly string[] | undefined;
  context?: Context | undefined;
  /** A call that is not over within this time gives `waiting`. Default: 2 minutes. */
  timeout?: Duration | undefined;
  /** Stops the wait. A call that the run has taken still goes on. */
  signal?: AbortSignal | undefined;
}

export interface CallResult {
  /** With `waiting`, the call goes on by itself. Repeat it to learn how it stands. */
  status: CallStatus | 'waiting';
  /** What a model should read. */
  text: string;
  /** What the tool returned, as the `post` hooks left it. Null unless the call is `done`. */
  result: Json;
  callId: string;
  /** Set while the call waits for a person. */
  request?: ApprovalRequest;
}

const OPTIONS = ['id', 'tool', 'args', 'callId', 'said', 'unchecked', 'timeout', 'signal'] as const;
const RUN_OPTIONS = ['context', 'user', 'tenant', 'model', 'onVeto', 'idle', 'rollover', 'taskQueue'] as const;

export async function call(given: Client, agent: Agent | string, options: CallOptions): Promise<CallResult> {
  requireOptions('call', options, [...OPTIONS, ...RUN_OPTIONS]);
  const { id, tool, args, callId = randomUUID(), said, unchecked, timeout = '2m', signal, ...settings } = options;
  checkId(id);
  checkSignal(signal);
  if (typeof agent !== 'string') {
    checkAgent('call', agent);
    checkUnchecked(agent, unchecked);
  }
  const anonymous = options.callId === undefined || undefined;
  const stored = orRefuseAsJson('`args`', () => asStored(args ?? {}));
  const request = checkRequest({ callId, tool, args: stored, said, unchecked, anonymous });
  const waitMs = toMs(timeout);
  signal?.throwIfAborted();

  const attempt = new Attempt(clientFor(given, settings.tenant), agent, id, request, settings);
  const { position, ...state } = await attempt.within(waitMs, signal);
  return state.status === 'pending'
    ? { status: 'waiting', text: notices.GATE_SLOW, result: null, callId }
    : { ...state, status: state.status, callId };
}
