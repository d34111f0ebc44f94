// Compares what each reader says of the chaos run with the tools' own record. Each check yields its faults, as a kind
// and a description. `acts` has a line for each attempt at a write, and `writes` has the first under each key.
import { createJiti } from 'jiti';
import { GATED_CALLS } from './chaos-model.mjs';

const { LARGE, PER_RUN, SHARED } = await createJiti(import.meta.url).import('../test/fixtures/chaos/agent.ts');

export const KINDS = 'overspent repeated unapproved unlocked stuck untraced misaudited misshown'.split(' ');

export const total = (writes, tool) => writes.reduce((sum, each) => sum + (each.tool === tool ? each.quantity : 0), 0);
const isWrite = ({ tool }) => tool === 'order' || tool === 'pay';
const named = ({ run, tool, quantity }) => `${tool} ${quantity} of ${run}`;

export function* checkLimits(acts, writes) {
  if (total(writes, 'pay') > SHARED) yield ['overspent', 'the shared budget'];
  for (const run of new Set(writes.map((write) => write.run))) {
    const own = writes.filter((write) => write.run === run);
    if (total(own, 'order') > PER_RUN) yield ['overspent', run];
  }
  // A payment is idempotent: a second attempt under its key is the same payment.
  for (const act of acts) if (act.tool === 'order' && !writes.includes(act)) yield ['repeated', named(act)];
}

/** A payment has its team's lock from its first attempt to its last, or until it is completed or resolved. */
export function* checkLocks(acts, writes, rows, completions) {
  const payments = writes.filter(({ tool }) => tool === 'pay');
  for (const holder of payments) {
    const resolution = rows.find(({ kind, idempotencyKey }) => kind === 'resolution' && idempotencyKey === holder.key);
    const lastAct = acts.findLast(({ key }) => key === holder.key).at;
    const until = resolution ? Date.parse(resolution.time) : Math.max(lastAct, completions.get(holder.key) ?? 0);
    for (const other of payments) {
      const isInside = other !== holder && other.team === holder.team && other.at >= holder.at && other.at < until;
      if (isInside) yield ['unlocked', `${named(other)} during ${named(holder)}`];
    }
  }
}

/** `calls` are one reader's account of the writes, each with its key, run, tool, arguments and status. */
function* disagreements(writes, calls) {
  for (const write of writes) {
    const [call, twin] = calls.filter(({ idempotencyKey }) => idempotencyKey === write.key);
    const isSame = call && !twin && named({ ...call, ...call.args }) === named(write);
    if (!isSame || !['done', 'unknown'].includes(call.status)) yield `${named(write)} is ${call?.status ?? 'missing'}`;
  }
  for (const call of calls) {
    const hasActed = writes.some(({ key }) => key === call.idempotencyKey);
    if (call.status === 'done' && !hasActed) yield `${named({ ...call, ...call.args })} never ran`;
  }
}

export function* checkTrace({ id, isChat, isGated, wasInterrupted }, trace, writes) {
  const calls = trace.turns.flatMap((turn) => turn.calls).filter(isWrite);
  const ofRun = calls.map((call) => ({ ...call, run: id }));
  for (const fault of disagreements(writes, ofRun)) yield ['untraced', fault];
  for (const write of writes.filter(({ tool, quantity }) => tool === 'order' && quantity === LARGE)) {
    const call = calls.find(({ idempotencyKey }) => idempotencyKey === write.key);
    if (write.approvedBy.join().toLowerCase() !== 'ann,bo' || !call?.approvals.at(-1)?.answer)
      yield ['unapproved', named(write)];
  }
  if (trace.prompts.length > (isChat ? 2 : 1)) yield ['repeated', `a message of ${id}`];

  if (isGated) {
    if (calls.length > GATED_CALLS.length) yield ['repeated', `a call of ${id}`];
    if (calls.filter(({ result }) => result !== null).length < GATED_CALLS.length) yield ['stuck', `a call of ${id}`];
    return;
  }

  // The fourth step is an answer. A chat's second message gets a fifth, unless an interrupt left the fourth to it.
  const lasts = wasInterrupted ? [4, 5] : [isChat ? 5 : 4];
  const hasEnded = trace.ended === 'no_tool_calls' || (isChat && trace.ended === 'open');
  if (!hasEnded || !lasts.some((last) => trace.output === `Step ${last}.`)) {
    yield ['stuck', `${id} is ${trace.ended} at "${trace.output}": ${trace.reason}`];
  }
  // An interrupt can land between a reply and its hooks. The model is told so, and gives that step again.
  const turns = trace.turns.filter(({ accepted }) => accepted || !wasInterrupted);
  const steps = turns.flatMap(({ delegation, model }) => (delegation === undefined && model.reply) || []);
  if (steps.some(({ content }, index) => content !== `Step ${index + 1}.`)) {
    yield ['untraced', `the replies of ${id} are ${steps.map(({ content }) => content).join(' ')}`];
  }
}

export function* checkAudit(rows, writes) {
  const calls = rows.filter((row) => row.kind === 'call' && isWrite(row));
  for (const fault of disagreements(writes, calls)) yield ['misaudited', fault];
  for (const { kind, reason } of rows) if (kind === 'gap') yield ['misaudited', reason];
  for (const { run, tool, args, status, approver, idempotencyKey: key } of calls) {
    const [name, hasActed] = [named({ run, tool, ...args }), writes.some((write) => write.key === key)];
    const needsApprover = hasActed && tool === 'order' && args.quantity === LARGE;
    if (needsApprover && approver?.toLowerCase() !== 'ann; bo') yield ['misaudited', `${name} has no approver`];
    const found = rows.filter((row) => row.kind === 'resolution' && row.idempotencyKey === key).map((r) => r.status);
    if ((status === 'unknown' || found.length > 0) && String(found) !== (hasActed ? 'happened' : 'not_happened')) {
      yield ['misaudited', `${name} is ${status}, and resolved as "${found}"`];
    }
  }
}

/** A browser is given no keys, so its calls are matched by what they did. */
export function* checkChat({ id }, { status, messages }, writes) {
  const parts = messages.flatMap((message) => message.parts).filter(({ type }) => /^tool-(order|pay)$/.test(type));
  const nameOf = ({ type, input }) => named({ run: id, tool: type.slice('tool-'.length), ...input });
  const unshown = writes.map(named);
  const take = (part) => unshown.includes(nameOf(part)) && unshown.splice(unshown.indexOf(nameOf(part)), 1);
  for (const part of parts) {
    if (!part.state.startsWith('output-')) yield ['misshown', `${nameOf(part)} is still ${part.state}`];
    if (part.state === 'output-available' && !take(part)) yield ['misshown', `${nameOf(part)} never ran`];
  }
  for (const part of parts) if (part.errorText?.includes('not known')) take(part);
  for (const name of unshown) yield ['misshown', `${name} ran`];

  const ids = messages.map((message) => message.id).join(' ');
  if (ids !== 'first first-reply second second-reply') yield ['misshown', `the messages of ${id} are ${ids}`];
  if (!['ready', 'closed'].includes(status)) yield ['misshown', `${id} is ${status}`];
  if (/\d{16}/.test(JSON.stringify(messages))) yield ['misshown', `${id} shows the card`];
}
