// A run that rolls over is a chain of executions. It is walked from a later one back, since a reset forks it.
import type { Client } from '@temporalio/client';
import { type Beginning, beginningOf, readBeginning, successorOf } from './beginning.js';
import { unlessGone } from './describe.js';
import { decoderFor, fetchHistory } from './fetch.js';
import type { History } from './history.js';
import { storedEvents } from './pages.js';

/** Reads only the first event of an execution. Its `runId` is the one to ask the server for. */
export async function fetchBeginning(client: Client, id: string, runId: string | undefined): Promise<Beginning> {
  for await (const event of storedEvents(client, id, { runId, shortPages: true })) {
    await decoderFor(client, id).event(event);
    const began = readBeginning(event);
    if (began) return { ...began, runId: runId ?? began.runId };
  }
  throw new Error(`The history of ${id} is empty.`);
}

/** Goes back from an execution to the first that `isFarEnough`, or else to the earliest that Temporal still has. */
export async function goBack(
  client: Client,
  id: string,
  runId: string | undefined,
  isFarEnough: (began: Beginning) => boolean,
): Promise<Beginning> {
  let began = await fetchBeginning(client, id, runId);
  while (began.previous && !isFarEnough(began)) {
    const earlier = await fetchBeginning(client, id, began.previous).catch(unlessGone);
    if (!earlier) break;
    began = earlier;
  }
  return began;
}

/** The histories that `step` leads to from this one, as far as Temporal has them. */
async function walk(client: Client, id: string, from: History, step: (history: History) => string | undefined) {
  const found: History[] = [];
  for (let next = step(from); next; ) {
    const history = await fetchHistory(client, id, next).catch(unlessGone);
    if (!history) break;
    found.push(history);
    next = step(history);
  }
  return found;
}

/** The history of an execution, and of each that the run has rolled over to since. */
export async function fetchOnwards(
  client: Client,
  id: string,
  runId: string | undefined,
): Promise<[History, ...History[]]> {
  const given = await fetchHistory(client, id, runId);
  return [given, ...(await walk(client, id, given, successorOf))];
}

/** The history of each execution of the run that `runId` is a part of, oldest first. */
export async function fetchRun(client: Client, id: string, runId: string | undefined): Promise<History[]> {
  const later = await fetchOnwards(client, id, runId);
  const earlier = await walk(client, id, later[0], (history) => beginningOf(history).previous);
  return [...earlier.reverse(), ...later];
}
