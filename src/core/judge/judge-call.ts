import { type Agent, planOf } from '../../api/define-agent.js';
import type { Call, Hook, Tool } from '../../api/hook.js';
import { fault } from '../../api/run-hook.js';
import { type Validated, validate } from '../../api/schema.js';
import { type Ask, type Reserve, veto } from '../../api/verdicts.js';
import { formatDuration } from '../../basics/duration.js';
import { deepFreeze, type Json, same } from '../../basics/json.js';
import { overBudget } from '../../budgets/amounts.js';
import type { Claim, Fact, Receipt } from '../../format/facts.js';
import { LIMITS, oversized } from '../../format/limits.js';
import * as answers from '../notices.js';
import type { CallRecord, RunRecord } from '../record/record.js';
import { type Bench, Chain } from './chain.js';
import { runView } from './run-view.js';

/** The rule that refuses to repeat a call whose outcome is unknown. */
const BUILT_IN = 'loop-veto';

/** A run may call what was declared to it when it started and still exists. */
export function toolOf(agent: Agent, record: RunRecord, name: string): Tool | undefined {
  const declared = record.settings.tools.some((tool) => tool.function.name === name);
  return declared && Object.hasOwn(agent.tools, name) ? agent.tools[name] : undefined;
}

export function validateArgs(tool: Tool, args: unknown): Validated {
  const problem = oversized('the value', args, LIMITS.argsBytes);
  return problem ? { ok: false, problem } : validate(tool.input, args);
}

/**
 * Decides whether a call may run. After an approval it is judged again from the start, by the hooks of
 * that moment, and the approval counts only if they arrive at the arguments that it was given for.
 */
export function judgeCall(bench: Bench, call: CallRecord): Fact[] {
  const { agent, record, now } = bench;
  const tool = toolOf(agent, record, call.tool);
  if (!tool) {
    const names = Object.keys(agent.tools).filter((name) => toolOf(agent, record, name));
    return refuseInvalid(call, `there is no such tool. The tools are: ${names.join(', ') || 'none'}`);
  }
  if (call.malformed) return refuseInvalid(call, call.malformed);
  const proposed = validateArgs(tool, call.proposed);
  if (!proposed.ok) return refuseInvalid(call, `the arguments are not valid: ${proposed.problem}`);

  const chain = new Chain(bench, 'pre');
  refuseIfDenied(chain, call);
  refuseIfRepeated(chain, record, call, proposed.value);
  const { args, obligations } = settle(bench, chain, call, tool, proposed.value);
  refuseIfRepeated(chain, record, call, args);
  if (chain.block) return refuse(chain, call, args);

  const judged = { call: call.position, hooks: chain.records, args };
  const claims: Claim[] = [];
  for (const [rule, obligation] of obligations) {
    if (obligation.verdict === 'reserve') {
      const { verdict, ...claim } = obligation;
      claims.push({ rule, ...claim });
    } else if (!isApproved(call, tool, rule, args)) {
      const { reason, timeoutMs, onVeto } = obligation;
      const question = { number: record.questions + 1, rule, reason, deadline: now + timeoutMs, onVeto };
      return [{ type: 'asked', ...judged, question }];
    }
  }
  return [{ type: 'cleared', ...judged, plan: planOf(tool), ...(claims.length > 0 && { claims }) }];
}

/** Runs the hooks until each has accepted the same arguments, or one blocks. */
function settle(bench: Bench, chain: Chain, call: CallRecord, tool: Tool, proposed: Json) {
  const run = runView(bench.record, bench.now);
  const { hooks } = chain;
  let args = proposed;
  let accepted = new Set<Hook>();
  let obligations = new Map<string, Ask | Reserve>();
  let replacements = 0;

  while (!chain.block) {
    const hook = hooks.find((each) => !accepted.has(each));
    if (!hook) break;
    const subject = deepFreeze({ tool: call.tool, args }) as Call;
    const opinion = chain.consult(hook, () => hook.pre?.(subject, run));
    accepted.add(hook);
    if (opinion.verdict === 'ask' || opinion.verdict === 'reserve') obligations.set(hook.name, opinion);
    if (opinion.verdict !== 'replace') continue;

    const replaced = validateArgs(tool, opinion.value);
    if (!replaced.ok) {
      chain.add(hook.name, fault(`gave arguments that are not valid: ${replaced.problem}`));
    } else if (!same(replaced.value, args)) {
      args = replaced.value;
      accepted = new Set([hook]);
      obligations = new Map();
      if (++replacements > LIMITS.replacements) {
        chain.add(hook.name, fault(`still changed the arguments after ${LIMITS.replacements} replacements`));
      }
    }
  }
  return { args, obligations };
}

/** An edit is compared as the schema reads it, with its defaults filled in. */
const isApproved = (call: CallRecord, tool: Tool, rule: string, args: Json): boolean =>
  call.answers.some((given) => {
    const read = validateArgs(tool, given.args);
    return given.question.rule === rule && read.ok && same(read.value, args);
  });

function refuseIfDenied(chain: Chain, call: CallRecord): void {
  const last = call.answers.at(-1);
  if (!last || last.answer.outcome === 'approved') return;
  const { answer, question } = last;
  const reason =
    answer.outcome === 'expired'
      ? 'nobody approved it in time'
      : `denied by ${answer.by}${answer.reason ? `: ${answer.reason}` : ''}`;
  chain.add(question.rule, veto(reason, { onVeto: question.onVeto }));
}

function refuseIfRepeated(chain: Chain, record: RunRecord, call: CallRecord, args: Json): void {
  const repeats = (earlier: CallRecord) =>
    earlier.status === 'unknown' &&
    earlier.tool === call.tool &&
    (same(earlier.args, args) || same(earlier.proposed, call.proposed));
  if (!chain.block && record.calls.some(repeats)) chain.add(BUILT_IN, veto(answers.MAY_HAVE_HAPPENED));
}

/** Vetoes a cleared call because a shared budget did not grant its claim. */
export function refuseClaim(bench: Bench, call: CallRecord, claim: Claim, receipt: Receipt): Fact[] {
  const reason =
    receipt.outcome === 'unanswered'
      ? 'the shared budget could not be checked'
      : `${overBudget(claim.amount, receipt.used, claim.max)} (shared, over ${formatDuration(claim.windowMs)})`;
  const chain = new Chain(bench, 'pre');
  chain.add(claim.rule, veto(reason, { onVeto: claim.onVeto }));
  return refuse(chain, call, call.args);
}

function refuse(chain: Chain, { position, tool }: CallRecord, args: Json): Fact[] {
  const answer = answers.blocked(tool, chain.reason);
  return [
    { type: 'refused', call: position, hooks: chain.records, status: 'vetoed', args, answer },
    ...chain.consequence,
  ];
}

const refuseInvalid = ({ position, tool }: CallRecord, problem: string): Fact[] => [
  { type: 'refused', call: position, hooks: [], status: 'invalid', answer: answers.invalid(tool, problem) },
];
