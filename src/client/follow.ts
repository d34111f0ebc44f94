import type { Client } from '@temporalio/client';
import { UsageError } from '../basics/errors.js';
import { goBack } from '../history/executions.js';
import { locate } from '../history/locate.js';
import { readStory } from '../history/story.js';
import { checkSignal } from './arguments.js';
import { eventsIn } from './events.js';
import { type DetailEvent, isRunEvent, type RunEvent } from './run-event.js';

export interface FollowOptions {
  signal?: AbortSignal | undefined;
  /** The `cursor` of the last event that was dealt with. Only later events are given, also after a rollover. */
  after?: string | undefined;
  /** Adds the kinds of event that a chat page needs. */
  detailed?: boolean | undefined;
}

export type WithCursor<Event> = Event & { cursor: string };

/** Where an event stands in its run: its execution, its id in that history, and which of that one's events it is. */
type Place = [execution: number, eventId: number, index: number];

/** The cursors of a run's first execution leave its number out. */
const cursorOf = (place: Place): string => place.slice(place[0] === 1 ? 1 : 0).join('.');

function readCursor(cursor = '0.0'): Place {
  const [, execution = 1, event, index] = /^(?:(\d+)\.)?(\d+)\.(\d+)$/.exec(cursor) ?? [];
  if (event && index) return [Number(execution), Number(event), Number(index)];
  throw new UsageError(`"${cursor}" is no cursor. Pass the \`cursor\` of an event that \`follow\` gave.`);
}

/** A run's events as they happen, from the start of the execution with this run id. */
export async function* followFrom(
  client: Client,
  id: string,
  runId: string | undefined,
  { after, detailed, signal }: FollowOptions = {},
): AsyncGenerator<WithCursor<RunEvent | DetailEvent>> {
  const [afterExecution, afterEvent, afterIndex] = readCursor(after);
  for await (const { execution, eventId, items } of readStory(client, id, { runId, wait: true, signal })) {
    const ahead = execution - afterExecution || eventId - afterEvent;
    for (const [index, event] of ahead < 0 ? [] : items.flatMap((item) => eventsIn(id, item)).entries()) {
      const isWanted = (ahead > 0 || index > afterIndex) && (detailed || isRunEvent(event));
      if (isWanted) yield Object.assign(event, { cursor: cursorOf([execution, eventId, index]) });
    }
  }
}

/** A run's events from its start, or from a cursor. It reads no execution from before the cursor's. */
export async function* follow(client: Client, id: string, options: FollowOptions) {
  checkSignal(options.signal);
  const [wanted] = readCursor(options.after);
  const latest = await locate(client, id, 'current');
  const { runId } = await goBack(client, id, latest, ({ execution }) => execution <= wanted);
  yield* followFrom(client, id, runId, options);
}
