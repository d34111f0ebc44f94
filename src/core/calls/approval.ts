import { z } from 'zod';
import { validateArgs } from '../../api/arguments.js';
import type { Agent } from '../../api/define-agent.js';
import { parseOrRefuse } from '../../api/schema.js';
import { UsageError } from '../../basics/errors.js';
import { changedPaths, copyFields } from '../../basics/fields.js';
import type { Json } from '../../basics/json.js';
import { same } from '../../basics/json.js';
import type { Fact } from '../../format/facts.js';
import { cut, head } from '../../format/limits.js';
import type { ApprovalRequest } from '../../format/terms.js';
import * as notices from '../notices.js';
import { toolOf } from '../offered.js';
import type { RunRecord } from '../record/record.js';
import { argsForModel } from '../transcript/known-args.js';
import type { CallIn, CallRecord } from './call.js';

export interface Approval {
  /** Who answers. A label for the record, not an identity that is checked. */
  by: string;
  /** Other arguments to run with. Every hook judges them. */
  args?: unknown;
}

export interface Denial {
  by: string;
  /** The model reads it. */
  reason?: string | undefined;
}

const LAST_MESSAGE_BYTES = 1024;

export function requestOf(run: string, record: RunRecord, call: CallIn<'waiting'>): ApprovalRequest {
  const { question } = call;
  const { rule, reason } = question;
  // The runs of a cron schedule share one id, and a late answer to one of them must not fit the next.
  const { runKey, startedAt } = record.settings;
  const number = runKey ? `${startedAt}${question.number}` : question.number;
  const said = record.conversation.findLast(({ role }) => role === 'user')?.text ?? '';
  return {
    ...{ id: `${run}#${number}`, run, tool: call.tool, args: call.args, rule, reason },
    deadline: new Date(question.deadline).toISOString(),
    context: record.settings.context,
    lastMessage: head(said, LAST_MESSAGE_BYTES),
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
const approvalSchema = z.strictObject({ id, by: personName, args: z.custom<Json>().optional() });
const denialSchema = z.strictObject({ id, by: personName, reason: z.string().optional() });

export function approved(call: CallRecord, approval: unknown): Fact {
  const { by, args } = parseOrRefuse('The approval', approvalSchema, approval);
  const about = { type: 'answered', call: call.position } as const;
  if (args === undefined || same(args, call.args)) return { ...about, answer: { outcome: 'approved', by } };
  // The approver saw what hooks put in, and sends it back. The model is told only of what the approver changed.
  const known = copyFields(call.known, args, changedPaths(call.args, args));
  return {
    ...about,
    known,
    answer: { outcome: 'approved', by, args },
    postscript: notices.edited(argsForModel({ known, args: known })),
  };
}

/** Throws a `UsageError` for an edit that the tool's schema refuses, so that the request can stay open. */
export function checkEdit(agent: Agent, record: RunRecord, call: CallRecord, answered: Fact): void {
  if (answered.type !== 'answered' || !('args' in answered.answer)) return;
  const tool = toolOf(agent, record, call.tool);
  const edit = tool && validateArgs(tool, answered.answer.args);
  if (edit?.ok === false) throw new UsageError(`The edited arguments are not valid: ${edit.problem}`);
}

export function denied(call: CallRecord, denial: unknown): Fact {
  const { by, reason } = parseOrRefuse('The denial', denialSchema, denial);
  const answer = { outcome: 'denied', by, reason: reason && cut(reason) } as const;
  return { type: 'answered', call: call.position, answer };
}

export const expired = (call: CallRecord): Fact => ({
  type: 'answered',
  call: call.position,
  answer: { outcome: 'expired' },
});

/** Who approved the arguments that a call was cleared with. */
export const approversOf = (call: CallRecord): string[] =>
  'trial' in call ? call.trial.approvals.flatMap(({ answer }) => (answer.outcome === 'approved' ? answer.by : [])) : [];
