import { z } from 'zod';
import { validateArgs } from '../../api/arguments.js';
import type { Agent } from '../../api/define-agent.js';
import { parseOrRefuse } from '../../api/schema.js';
import { UsageError } from '../../basics/errors.js';
import { changedPaths, copyFields } from '../../basics/fields.js';
import type { Json } from '../../basics/json.js';
import { same } from '../../basics/json.js';
import type { Fact, FactOf } from '../../format/facts.js';
import { cut, head } from '../../format/limits.js';
import type { ApprovalRequest, ClosedRequest } from '../../format/terms.js';
import * as notices from '../notices.js';
import { toolOf } from '../offered.js';
import type { RunRecord } from '../record/record.js';
import { argsForModel } from '../transcript/known-args.js';
import { isSamePerson, whyForbidden } from './authority.js';
import type { CallIn } from './call.js';

export interface Approval {
  /** Who answers, and in which roles. The run takes the caller's word for both. */
  by: string;
  roles?: readonly string[] | undefined;
  /** Other arguments to run with. Every hook judges them, and the approvals so far no longer count. */
  args?: unknown;
  /** The `message` of the request as it was shown. If the user has written since, the approval is refused. */
  seen?: number | undefined;
}

export interface Denial extends Pick<Approval, 'by' | 'roles'> {
  /** The model reads it. */
  reason?: string | undefined;
}

const LAST_MESSAGE_BYTES = 1024;

export function requestOf(run: string, record: RunRecord, call: CallIn<'waiting'>): ApprovalRequest {
  const { question } = call;
  const { rule, reason, from, count, approvedBy } = question;
  // The runs of a cron schedule share one id, and a late answer to one of them must not fit the next.
  const { runKey, startedAt, user, tenant } = record.settings;
  const number = runKey ? `${startedAt}${question.number}` : question.number;
  const said = record.conversation.findLast(({ role }) => role === 'user')?.text ?? '';
  return {
    ...{ id: `${run}#${number}`, run, tool: call.tool, args: call.args, rule, reason },
    deadline: new Date(question.deadline).toISOString(),
    context: record.settings.context,
    lastMessage: head(said, LAST_MESSAGE_BYTES),
    message: record.exchange.number - Math.sign(record.unscreened.length),
    ...{ ...(from && { from }), ...(count && { count }), ...(approvedBy && { approvedBy }) },
    ...{ ...(user && { user }), ...(tenant && { tenant }) },
  };
}

/** A run's id alone names its first request, so that it too can never come to mean another call. */
export function parseRequestId(id: string): { run: string; id: string } {
  const run = /^(.*)#\d+$/s.exec(id)?.[1];
  return run === undefined ? { run: id, id: `${id}#1` } : { run, id };
}

const id = z.string().optional();
/** Who answers, pauses or resolves. */
export const personName = z.string().trim().min(1, 'give your name').max(200);
const person = { id, by: personName, roles: z.array(z.string().max(200)).max(200).optional() };
const approvalSchema = z.strictObject({ ...person, args: z.custom<Json>().optional(), seen: z.int().optional() });
const denialSchema = z.strictObject({ ...person, reason: z.string().optional() });

/** A person's answer to a request. `call` is one of `openRequests`, and `at` the present time. */
export type ToAnswer = (call: CallIn<'waiting'>, given: unknown, at: number) => FactOf<'answered' | 'endorsed'>;

export const approved: ToAnswer = (call, approval, at) => {
  const { by, roles, args } = parseOrRefuse('The approval', approvalSchema, approval);
  const { number: request, count = 1, approvedBy } = call.question;
  const about = { type: 'answered', call: call.position, request, at } as const;
  const person = { by, ...(roles && { roles }) };
  if (args === undefined || same(args, call.args)) {
    if ((approvedBy?.length ?? 0) + 1 < count) return { ...about, type: 'endorsed', ...person };
    return { ...about, answer: { outcome: 'approved', ...person, ...(approvedBy && { with: approvedBy }) } };
  }
  // The approver saw what hooks put in, and sends it back. The model is told only of what the approver changed.
  const known = copyFields(call.known, args, changedPaths(call.args, args));
  return {
    ...about,
    known,
    answer: { outcome: 'approved', ...person, args },
    postscript: notices.edited(argsForModel({ known, args: known })),
  };
};

export const denied: ToAnswer = (call, denial, at) => {
  const { by, roles, reason } = parseOrRefuse('The denial', denialSchema, denial);
  const answer = { outcome: 'denied', by, ...(roles && { roles }), reason: reason && cut(reason) } as const;
  return { type: 'answered', call: call.position, request: call.question.number, at, answer };
};

/**
 * Throws a `UsageError` for an answer that the run does not take, which leaves the request open. `messages` is how
 * many the user has sent by now.
 */
export function checkAnswer(
  { agent, record, messages }: { agent: Agent; record: RunRecord; messages: number },
  call: CallIn<'waiting'>,
  fact: ReturnType<ToAnswer>,
  seen: number | undefined,
): void {
  const answer = fact.type === 'endorsed' ? { ...fact, outcome: 'approved' as const } : fact.answer;
  if (answer.outcome === 'expired') return;
  const terms = { ...call.question, user: record.settings.user };
  const forbidden = whyForbidden(terms, answer, answer.outcome === 'approved' ? 'approve' : 'deny');
  if (forbidden) throw new UsageError(forbidden, { code: 'forbidden' });
  if (seen !== undefined && seen < messages)
    throw new UsageError('The user has written since. Read the request again before you approve it.', {
      code: 'stale',
    });
  const tool = toolOf(agent, record, call.tool);
  const edit = tool && 'args' in answer ? validateArgs(tool, answer.args) : undefined;
  if (edit?.ok === false) throw new UsageError(`The edited arguments are not valid: ${edit.problem}`);
}

/** How a fact ends a request, for a call that it takes out of waiting. */
export function closingOf(request: ApprovalRequest, fact: Fact): ClosedRequest {
  if (fact.type !== 'answered') return { request, outcome: 'withdrawn', by: null };
  if (fact.answer.outcome === 'expired') return { request, outcome: 'expired', by: null };
  const { outcome, by } = fact.answer;
  const isTakenBack = outcome === 'denied' && request.from !== 'user' && isSamePerson(by, request.user);
  return { request, outcome: isTakenBack ? 'withdrawn' : outcome, by };
}
