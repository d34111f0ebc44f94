// Compares what each reader makes of a finished run with what the world saw.

import { playAll } from '../../dist/esm/backtest/backtest.js';
import { recordingOf } from '../../dist/esm/backtest/recording.js';
import { kept } from '../../dist/esm/core/record/abridge.js';
import { storyOf } from '../../dist/esm/history/story.js';
import { ChatView } from '../../dist/esm/http/chat/view.js';
import { runRows } from '../../dist/esm/trace/audit-rows.js';
import { traceOf } from '../../dist/esm/trace/to-trace.js';
import { ACCOUNT, CARD } from './agent.js';

const gist = ({ calls, usage, turn, transcript }) =>
  JSON.stringify([
    calls.map(({ phase, status, args, dropped }) => [phase, status, kept(args, dropped)]),
    usage,
    turn,
    transcript.messages,
  ]);

/** `agent` is given if it was never changed. */
export async function checkRecords(world, runs, agent) {
  for (const run of runs) {
    const story = [...storyOf(run.timeline)];
    world.check(gist(story.at(-1).record) === gist(run.record), 'the story is what the run took in');
    world.check(
      ['no_tool_calls', 'cancelled'].includes(run.ending.ended) || run.ending.reason,
      'a run ends with a reason',
    );
    checkInterrupts(world, story);
    checkAudit(world, run);
    if (!run.record.settings.gate) checkPage(world, run, story);
  }
  if (!agent) return;
  const { changes } = await playAll(
    agent,
    runs.map(({ timeline }) => recordingOf(agent, timeline)),
  );
  world.check(
    changes.length === 0,
    `a back-test of the unchanged agent finds no change: ${JSON.stringify(changes[0])}`,
  );
}

function checkInterrupts(world, story) {
  for (const { fact, before } of story) {
    if (fact?.status !== 'skipped' || before.run.outcome) continue;
    // A rule that has no tokens left for its question cannot be checked.
    if (before.exchange.outcome?.retry && before.lookups.some(({ finding }) => !finding)) continue;
    const { phase, trial } = before.calls[fact.call];
    const isApproved = phase !== 'waiting' && trial.approvals.at(-1)?.answer.outcome === 'approved';
    world.check(
      !isApproved && before.inHand.includes(fact.call),
      'an interrupt drops no earlier request and no approved call',
    );
  }
}

function checkAudit(world, { id, timeline }) {
  const rows = runRows(traceOf(timeline));
  for (const write of world.writes.values()) {
    const row = write.run === id && rows.find(({ idempotencyKey }) => idempotencyKey === write.key);
    if (row === false) continue;
    const statuses = write.state === 'landed' ? ['done', 'unknown'] : ['failed', 'unknown'];
    world.check(row?.args.cents === write.cents && statuses.includes(row.status), 'the audit has what the tools did');
  }
  for (const { status, args, idempotencyKey } of rows.filter(({ args }) => args?.cents)) {
    world.check(
      status !== 'done' || world.writes.get(idempotencyKey)?.cents === args.cents,
      'the audit has nothing else as done',
    );
  }
  for (const { by } of world.approvals.filter(({ run }) => run === id)) {
    world.check(
      rows.some(({ approver }) => approver?.includes(by.trim())),
      'the audit names every approver',
    );
  }
  // The earlier executions pass their retention first.
  const last = traceOf(timeline.slice(timeline.findLastIndex(({ kind }) => kind === 'began')));
  const keys = new Set(rows.map(({ idempotencyKey }) => idempotencyKey));
  world.check(
    runRows(last).every(({ idempotencyKey }) => keys.has(idempotencyKey)),
    'the last execution agrees with the whole',
  );
}

function checkPage(world, { id }, story) {
  const view = new ChatView({});
  for (const item of story) view.read(id, item);
  const { messages } = view.snapshot();
  const callsWhere = (holds) =>
    story.flatMap(({ fact, record }) => (fact && holds(fact) ? record.calls[fact.call] : []));
  // A call that the user is asked to confirm is shown with what hooks put into it.
  const asked = callsWhere(({ question }) => question?.from === 'user').map(({ publicId }) => publicId);
  const unasked = JSON.stringify(messages, (_key, part) => (asked.includes(part?.toolCallId) ? null : part));
  const isHidden = !unasked.includes(ACCOUNT) && !JSON.stringify(messages).includes(CARD);
  world.check(isHidden, 'the page shows nothing masked or hidden');
  const shown = messages
    .flatMap(({ parts }) => parts)
    .filter(({ input, state }) => input?.ref && state === 'output-available');
  const told = callsWhere(({ type, happened }) => type === 'resolved' && happened).map(({ args }) => args.ref);
  const known = world.landed.filter(
    ({ run, ref, inDoubt, resolved }) => run === id && !inDoubt && (!resolved || told.includes(ref)),
  );
  const refsOf = (list) => String(list.map(({ ref }) => ref).sort());
  world.check(refsOf(shown.map(({ input }) => input)) === refsOf(known), 'the page shows as done what the tools did');
}
