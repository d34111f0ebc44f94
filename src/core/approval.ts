import { z } from 'zod';
import type { Agent } from '../api/define-agent.js';
import { parseOrRefuse } from '../api/schema.js';
import { UsageError } from '../basics/errors.js';
import { type Json, same } from '../basics/json.js';
import type { Fact, Question } from '../format/facts.js';
import { cut } from '../format/limits.js';
import { toolOf, validateArgs } from './judge/judge-call.js';
import * as answers from './notices.js';
import type { CallRecord, RunRecord } from './record/record.js';

/** A call that waits for a person. */
export interface ApprovalRequest {
  /** Names this request and no other: the run's id, `#`, and a number. */
  id: string;
  run: string;
  tool: string;
  args: Json;
  /** The hook that asks. */
  rule: string;
  reason: string;
  /** ISO 8601. */
  deadline: string;
}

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

export function requestOf(run: string, { tool, args }: CallRecord, question: Question): ApprovalRequest {
  const { number, rule, reason, deadline } = question;
  return { id: `${run}#${number}`, run, tool, args, rule, reason, deadline: new Date(deadline).toISOString() };
}

/** A run's id alone names its first request, so that it too can never come to mean another call. */
export function parseRequestId(id: string): { run: string; id: string } {
  const run = /^(.*)#\d+$/s.exec(id)?.[1];
  return run === undefined ? { run: id, id: `${id}#1` } : { run, id };
}

const id = z.string().optional();
const by = z.string().trim().min(1).max(200);
const approvalSchema = z.strictObject({ id, by, args: z.custom<Json>().optional() });
const denialSchema = z.strictObject({ id, by, reason: z.string().optional() });

export function approved(call: CallRecord, approval: unknown): Fact {
  const { by, args } = parseOrRefuse('The approval', approvalSchema, approval);
  const about = { type: 'answered', call: call.position } as const;
  if (args === undefined || same(args, call.args)) return { ...about, answer: { outcome: 'approved', by } };
  return { ...about, answer: { outcome: 'approved', by, args }, postscript: answers.edited(args) };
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
  return { type: 'answered', call: call.position, answer: { outcome: 'denied', by, reason: reason && cut(reason) } };
}

export const expired = (call: CallRecord): Fact => ({
  type: 'answered',
  call: call.position,
  answer: { outcome: 'expired' },
});
