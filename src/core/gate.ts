// A gated run has no model. Another agent loop sends it calls, and each stands for a reply with that one call.
import { z } from 'zod';
import type { Agent } from '../api/define-agent.js';
import { parseOrRefuse } from '../api/schema.js';
import { UsageError } from '../basics/errors.js';
import type { Json } from '../basics/json.js';
import type { Arrival, FactOf, Replied } from '../format/facts.js';
import { LIMITS, oversized } from '../format/limits.js';
import { NO_USAGE } from '../format/messages.js';
import type { GateRequest, GateState } from '../format/protocol.js';
import { requestOf } from './calls/approval.js';
import { openRequests } from './calls/arrivals.js';
import { describeAuthority } from './calls/authority.js';
import { isSettled } from './calls/call.js';
import * as notices from './notices.js';
import { callsInHand, type RunRecord } from './record/record.js';

const TEXT_HOOKS = ['prompt', 'reply', 'meter'] as const;

/** Throws a `UsageError` for a hook that a gate cannot apply, unless the caller has named it. */
export function checkUnchecked({ hooks }: Agent, unchecked: readonly string[] = []): void {
  const lost = hooks.filter((hook) => TEXT_HOOKS.some((point) => hook[point]) && !unchecked.includes(hook.name));
  if (lost.length === 0) return;
  const names = JSON.stringify(lost.map(({ name }) => name));
  throw new UsageError(
    `A gate sees only calls, so it cannot apply what the hooks ${names} do to messages, replies or tokens. ` +
      'To go without that, name them in `unchecked`. What they do to calls and results still applies.',
  );
}

export const withoutTextHooks = (agent: Agent): Agent => ({
  ...agent,
  hooks: agent.hooks.map(({ prompt, reply, meter, ...rest }) => rest),
});

const requestSchema = z.strictObject({
  callId: z.string().min(1).max(200),
  tool: z.string().min(1).max(200),
  args: z.custom<Json>((value) => value !== undefined),
  said: z
    .array(z.strictObject({ role: z.enum(['user', 'assistant']), text: z.string() }))
    .max(LIMITS.recalledMessages)
    .optional(),
  unchecked: z.array(z.string()).optional(),
  anonymous: z.literal(true).optional(),
  left: z.literal(true).optional(),
});

export function checkRequest(given: unknown): GateRequest {
  const request = parseOrRefuse('The call', requestSchema, given);
  const problem =
    oversized('The arguments', request.args, LIMITS.argsBytes) ??
    oversized('What was said', request.said, LIMITS.promptBytes);
  if (problem) throw new UsageError(`${problem}.`, { code: 'too_large' });
  return request;
}

export function called({ callId: id, tool, args, said = [] }: GateRequest): FactOf<'called'> {
  const texts = said.filter(({ text }) => text.trim());
  return { type: 'called', id, tool, args, ...(texts.length > 0 && { said: texts }) };
}

/** A user's message begins a new exchange, as it does in any conversation. */
export const beginsExchange = ({ said = [] }: FactOf<'called' | 'overheard'>): boolean =>
  said.some(({ role }) => role === 'user');

export function asReply({ id, tool, args }: FactOf<'called'>): Replied {
  const call = { id, type: 'function', function: { name: tool, arguments: JSON.stringify(args) } } as const;
  return { type: 'replied', ms: 0, message: { role: 'assistant', content: null, tool_calls: [call] }, usage: NO_USAGE };
}

/** How the call at a position stands. The run may not have read it yet. */
export function stateOfCall(run: string, record: RunRecord, arrivals: readonly Arrival[], position: number): GateState {
  const call = record.calls[position];
  const waiting = (what: string) =>
    ({ position, status: 'waiting', text: notices.gateWaiting(what), result: null }) as const;
  if (call && isSettled(call)) {
    const status = call.phase === 'over' ? call.status : 'unknown';
    return { position, status, text: call.told, result: status === 'done' ? call.result : null };
  }
  const asking = call?.phase === 'waiting' && openRequests(record, arrivals).find((each) => each.position === position);
  if (asking) {
    const { question } = asking;
    const what = `approval by ${describeAuthority(question) ?? 'a person'} (${question.reason})`;
    return { ...waiting(what), request: requestOf(run, record, asking) };
  }
  const hasOutcome = arrivals.some((each) => each.type === 'completed' && each.call === position);
  if (call?.phase === 'promised' && !hasOutcome) return { ...waiting(''), text: notices.GATE_BEGUN };
  // The run deals with one call at a time, so a pause holds those behind the paused one too.
  const isPaused = callsInHand(record).some((each) => 'paused' in each && each.paused);
  return isPaused ? waiting('the end of a pause') : { position, status: 'pending', text: '', result: null };
}
