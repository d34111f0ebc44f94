import type { Client } from '@temporalio/client';
import { fold, foldStep } from '../core/record/fold.js';
import type { RunRecord } from '../core/record/record.js';
import { BLANK } from '../core/record/record.js';
import { unpack } from '../core/record/unpack.js';
import type { Fact, Step } from '../format/facts.js';
import type { Beginning } from './beginning.js';
import { eventsOf } from './fetch.js';
import type { EventOptions } from './pages.js';
import type { Attempts, TimelineItem } from './timeline.js';
import { TimelineReader } from './timeline.js';
// What a run took in and did, in order. Every reader of history goes through this, so that they cannot disagree:
// traces and the audit, `follow` and the chat page, the list of unknown writes, and back-tests.

/** `record` is the run's once the item has happened. */
export type StoryItem = { at: number; record: RunRecord } & (
  | { kind: 'began'; beginning: Beginning }
  /** `attempts` is set for the result of an activity, and `build` names the worker that stored any other fact. */
  | { kind: 'fact'; fact: Fact; before: RunRecord; build: string | null; attempts?: Attempts }
  | { kind: 'step'; step: Step }
  | Exclude<TimelineItem, { kind: 'began' | 'entry' | 'result' }>
);

export type StoryItemOf<Kind extends StoryItem['kind']> = Extract<StoryItem, { kind: Kind }>;

/** Folds the record as the run did. Give it a timeline's items in order, through every rollover. */
export class Story {
  record = BLANK;

  *read(item: TimelineItem): Generator<StoryItem> {
    const { at } = item;
    switch (item.kind) {
      case 'began':
        // A reader that has the earlier executions knows more than they handed over.
        if (item.handover && this.record === BLANK) this.record = unpack(item.handover.record);
        return yield { at, kind: 'began', beginning: item, record: this.record };
      case 'entry':
        for (const fact of item.entry.facts) yield this.takeIn(fact, at, item.build);
        this.record = foldStep(this.record, item.entry.next);
        return yield { at, kind: 'step', step: item.entry.next, record: this.record };
      case 'result':
        return yield {
          ...this.takeIn(item.fact, at, null),
          attempts: { attempt: item.attempt, lastFailure: item.lastFailure },
        };
      default:
        return yield { ...item, record: this.record };
    }
  }

  private takeIn(fact: Fact, at: number, build: string | null): StoryItemOf<'fact'> {
    const before = this.record;
    this.record = fold(before, fact);
    return { at, kind: 'fact', fact, before, record: this.record, build };
  }
}

export function* storyOf(timeline: readonly TimelineItem[]): Generator<StoryItem> {
  const story = new Story();
  for (const item of timeline) yield* story.read(item);
}

/** The story of a stored run from the start of one execution, with what each event of history adds to it. */
export async function* readStory(client: Client, id: string, options: EventOptions) {
  const story = new Story();
  for (let { runId } = options, execution = 1; ; ) {
    const reader = new TimelineReader();
    let last: TimelineItem | undefined;
    for await (const event of eventsOf(client, id, { ...options, runId })) {
      last = reader.read(event);
      if (last?.kind === 'began') execution = last.execution;
      yield { runId, execution, eventId: Number(event.eventId), items: last ? [...story.read(last)] : [] };
      if (last?.kind === 'closed' || last?.kind === 'rolled') break;
    }
    if (last?.kind !== 'rolled') return;
    runId = last.next;
  }
}

/** Reads one execution's story until `find` gives an answer, and no further. It is first given the record handed over. */
export async function searchRecord<Found>(
  client: Client,
  { id, runId }: { id: string; runId: string },
  find: (record: RunRecord) => Found | undefined,
): Promise<Found | undefined> {
  for await (const { items } of readStory(client, id, { runId })) {
    const last = items.at(-1);
    const found = last && last.record !== BLANK ? find(last.record) : undefined;
    if (found !== undefined || last?.kind === 'rolled') return found;
  }
  return undefined;
}
