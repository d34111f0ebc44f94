// Gives a write that returned `later` its outcome. Nothing here needs a worker.

import type { Client } from '@temporalio/client';
import { toResult } from '../activities/tool-result.js';
import { UsageError } from '../basics/errors.js';
import { checkOptions } from '../basics/options.js';
import { cut } from '../format/limits.js';
import { COMPLETED_SIGNAL, COMPLETER, type CompletedSignal } from '../format/operations.js';
import { beginningOf } from '../history/beginning.js';
import { unlessGone } from '../history/describe.js';
import { fetchHistory } from '../history/fetch.js';
import { type History, valueIn } from '../history/history.js';
import { callKey, unknownId } from '../history/keys.js';
import { storyOf } from '../history/story.js';
import { timelineOf } from '../history/timeline.js';
import { stateOfUnknown, unknownsIn } from '../history/unknown-writes.js';
import { resolve, runOfWrite, signalIfOpen } from './unknowns.js';

/** `error` means that nothing happened. The model reads it. */
export type Completion = { result: unknown; error?: undefined } | { error: string; result?: undefined };

type Outcome = CompletedSignal['outcome'];
type CallName = Omit<CompletedSignal, 'outcome'>;

function checkOutcome(given: Completion): Outcome {
  checkOptions('complete', given, ['result', 'error']);
  const { result, error } = given ?? {};
  if ((result === undefined) === (error === undefined)) {
    throw new UsageError('complete takes either { result }, or { error } if nothing happened.');
  }
  if (error === undefined) return { result: toResult(result) };
  if (typeof error === 'string' && error.trim()) return { error: cut(error) };
  throw new UsageError('The `error` of complete must be a text that says why nothing happened.');
}

function callIn(history: History, id: string) {
  const timeline = timelineOf(history);
  const [began] = timeline;
  const last = [...storyOf(timeline)].at(-1);
  const firstRunId = last?.record.settings.runKey ?? began.firstRunId;
  const call = last?.record.calls.findLast(
    ({ position, args }) => unknownId(began.id, callKey({ firstRunId, call: position, args })) === id,
  );
  return call && { name: { firstRunId, call: call.position }, isOver: call.phase === 'over' };
}

/** A call's id is made from its arguments, which a rollover may drop once the call is over. */
async function findCall(client: Client, run: string, id: string) {
  for (let runId: string | undefined, isLatest = true; isLatest || runId; isLatest = false) {
    const history: History | undefined = await fetchHistory(client, run, runId).catch(unlessGone);
    const found = history && callIn(history, id);
    if (found) return { ...found, isOver: found.isOver || !isLatest };
    runId = history && beginningOf(history).previous;
  }
  return undefined;
}

/** The outcome that the run keeps, which is the first that was sent. */
const firstOutcome = ({ events }: History, { firstRunId, call }: CallName): Outcome | undefined =>
  (events ?? [])
    .map((event) => event.workflowExecutionSignaledEventAttributes)
    .map((signal) =>
      signal?.signalName === COMPLETED_SIGNAL ? valueIn<CompletedSignal>(signal.input?.payloads?.[0]) : undefined,
    )
    .find((sent) => sent?.firstRunId === firstRunId && sent.call === call)?.outcome;

/** Losing to an earlier finding is no error. `resolve` then still frees what a caller that was cut off left held. */
const resolveAs = (client: Client, id: string, happened: boolean) =>
  resolve(client, id, { happened, by: COMPLETER }).catch((error: unknown) => {
    if (!(error instanceof UsageError && error.code === 'closed')) throw error;
  });

export async function complete(client: Client, id: string, given: Completion): Promise<void> {
  const outcome = checkOutcome(given);
  const missing = () =>
    new UsageError(`There is no call ${id}. Give the \`id\` that its tool was given.`, { code: 'not_found' });
  const run = runOfWrite(id);
  if (run === undefined) throw missing();
  const before = await stateOfUnknown(client, id);
  if (before.resolution?.by === COMPLETER) return resolveAs(client, id, before.resolution.happened);
  if (before.resolution) return;

  const call = await findCall(client, run, id);
  if (!call && !before.stored) throw missing();
  if (call?.isOver) return;
  // The run opens a record and then looks for a signal. With the opposite order here, one of the two sees the other.
  const isTold = call && (await signalIfOpen(client, run, COMPLETED_SIGNAL, { ...call.name, outcome }));
  const { stored } = await stateOfUnknown(client, id);
  if (isTold && !stored) return;
  const history = await fetchHistory(client, run).catch(unlessGone);
  if (!stored && !(history && unknownsIn(history).some(({ write }) => write.id === id))) return;
  const kept = (call && history && firstOutcome(history, call.name)) ?? outcome;
  await resolveAs(client, id, 'result' in kept);
}
