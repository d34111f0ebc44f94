import { validateArgs } from '../../api/arguments.js';
import { planOf } from '../../api/define-agent.js';
import { veto } from '../../api/verdicts.js';
import { type Json, same } from '../../basics/json.js';
import type { Fact, Terms } from '../../format/facts.js';
import { LIMITS } from '../../format/limits.js';
import type { CallIn, CallRecord, Trial } from '../calls/call.js';
import { openCalls, unsettledTwins } from '../calls/later.js';
import * as notices from '../notices.js';
import { toolOf } from '../offered.js';
import type { RunRecord } from '../record/record.js';
import { Chain, type JudgeInput } from './chain.js';
import type { OpenQuestion } from './obligations.js';
import { approvalsOf, claimsOf, locksOf } from './obligations.js';
import { settleArgs } from './settle-args.js';

/** The name of the rules that every agent has. */
const BUILT_IN = 'loop-veto';

/**
 * Decides whether a call may run, or what it needs first. After an approval, a lock or a lapse it is judged
 * again from the start, by the hooks of that moment.
 */
export function judgeCall(input: JudgeInput, call: CallIn<'judging'>): Fact[] {
  const { agent, record } = input;
  const { trial } = call;
  const held = call.locks.claims;
  const tool = toolOf(agent, record, call.tool);
  if (!tool) {
    const subagents = record.task ? [] : (record.settings.subagents ?? []);
    const names = [...Object.keys(agent.tools).filter((name) => toolOf(agent, record, name)), ...subagents];
    return refuseInvalid(call, `there is no such tool. The tools are: ${names.join(', ') || 'none'}`);
  }
  if (trial.malformed) return refuseInvalid(call, trial.malformed);
  const proposal = validateArgs(tool, trial.pinned ?? trial.proposed);
  if (!proposal.ok) return refuseInvalid(call, `the arguments are not valid: ${proposal.problem}`);
  const pin = same(proposal.value, trial.pinned ?? trial.proposed) ? {} : { pinned: proposal.value };

  const chain = new Chain(input, 'pre', call.position);
  refuseIfDenied(chain, trial);
  refuseIfRepeated(chain, record, call, proposal.value);
  if (!chain.block && trial.lapses >= LIMITS.rounds) chain.add(BUILT_IN, veto(notices.NEVER_BEGAN));
  const { value: args, outcomes } = settleArgs(chain, call, tool, proposal.value);
  const wanted = chain.wanted(pin);
  if (wanted) return wanted;
  refuseIfRepeated(chain, record, call, args);
  const { open, approvedBy = [] } = chain.block ? {} : approvalsOf(trial, tool, proposal.value, args, outcomes);
  const plan = planOf(tool);
  const locks = locksOf(outcomes, plan);
  const needsOtherLocks = held.length > 0 && !same(locks, held);
  const differs = open || needsOtherLocks || !same(args, call.args);
  if (call.earlier && !chain.block && differs) chain.add(BUILT_IN, veto(notices.RETRY_DIFFERS));
  else if (open) refuseIfUnaskable(chain, record, trial, open);
  if (chain.block) return refuse(chain, call, args);

  const judged = { call: call.position, hooks: chain.records, args, at: chain.now, ...pin };
  if (open) {
    const { timeoutMs, ...about } = open;
    const question = {
      number: record.questions + 1,
      ...about,
      deadline: input.now + timeoutMs,
      heard: record.conversation.length,
    };
    return [{ type: 'asked', ...judged, question }];
  }
  if (needsOtherLocks)
    return [{ type: 'lapsed', call: call.position, reason: 'it now needs other locks than it holds' }];
  if (locks.length > held.length) return [{ type: 'locking', ...judged, locks }];
  const claims = claimsOf(outcomes, plan);
  return [
    {
      type: 'cleared',
      ...judged,
      plan,
      ...(claims.length > 0 && { claims }),
      ...(approvedBy.length > 0 && { approvedBy }),
    },
  ];
}

function refuseIfUnaskable(chain: Chain, record: RunRecord, trial: Trial, { rule, from, onVeto }: OpenQuestion): void {
  if (trial.approvals.length >= LIMITS.rounds) chain.add(rule, veto(notices.NEVER_AGREED));
  else if (from === 'user' && !record.settings.user) chain.add(rule, veto(notices.NO_USER, { onVeto }));
  else if (openCalls(record, 'waiting').length >= LIMITS.waitingCalls)
    chain.add(rule, veto(notices.TOO_MANY_WAITING, { onVeto }));
}

function refuseIfDenied(chain: Chain, trial: Trial): void {
  const last = trial.approvals.at(-1);
  if (!last || last.answer.outcome === 'approved') return;
  const { answer, question } = last;
  const reason =
    answer.outcome === 'expired'
      ? 'nobody approved it in time'
      : `denied by ${answer.by}${answer.reason ? `: ${answer.reason}` : ''}`;
  chain.add(question.rule, veto(reason, { onVeto: question.onVeto }));
}

/** A call's arguments as the model, each approver and the hooks had them. Any of these makes two calls the same one. */
const formsOf = ({ written, proposed, approvals }: Trial, args: Json): Json[] => [
  ...[written, proposed, args],
  ...approvals.map((approval) => approval.args),
];

function refuseIfRepeated(chain: Chain, record: RunRecord, call: CallIn<'judging'>, args: Json): void {
  const forms = formsOf(call.trial, args);
  const twin = (chain.block ? [] : unsettledTwins(record, call)).find((other) =>
    ('trial' in other ? formsOf(other.trial, other.args) : [other.args, other.known]).some((form) =>
      forms.some((each) => same(each, form)),
    ),
  );
  if (twin?.phase === 'unknown' || twin?.phase === 'over') chain.add(BUILT_IN, veto(notices.MAY_HAVE_HAPPENED));
  else if (twin)
    chain.add(
      BUILT_IN,
      veto(twin.phase === 'waiting' ? notices.ALREADY_WAITING : notices.ALREADY_BEGUN, { onVeto: 'continue' }),
    );
}

/** Vetoes a call in the name of a rule whose hold or lock was not granted. */
export function vetoCall(input: JudgeInput, call: CallRecord, { rule, onVeto }: Terms, reason: string): Fact[] {
  const chain = new Chain(input, 'pre', call.position);
  chain.add(rule, veto(reason, { onVeto }));
  return refuse(chain, call, call.args);
}

export function refuse(chain: Chain, { position, tool }: CallRecord, args: Json): Fact[] {
  const answer = notices.blocked(tool, chain.reason);
  return [
    { type: 'refused', call: position, hooks: chain.records, status: 'vetoed', args, answer },
    ...chain.consequence(),
  ];
}

export const refuseInvalid = ({ position, tool }: CallRecord, problem: string): Fact[] => [
  { type: 'refused', call: position, hooks: [], status: 'invalid', answer: notices.invalid(tool, problem) },
];
