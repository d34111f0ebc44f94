// A history can be read only from its start, so the readers of recent chats are kept where they stopped.

import type { Client } from '@temporalio/client';
import { LRUCache } from 'lru-cache';
import { describeIfAny } from '../../history/describe.js';
import { goBack } from '../../history/executions.js';
import { readStory } from '../../history/story.js';
import type { Reveal } from './shown-calls.js';
import { ChatView } from './view.js';

const KEPT = { max: 1000, maxSize: 128 * 1024 * 1024 };

/** Reads one run's history for all the requests that watch it. Between requests it asks the server for nothing. */
export class ChatReader {
  readonly view: ChatView;
  /** The executions that have been reached, each with the id of the last event that was read of it. */
  readonly seen = new Map<string | undefined, number>();
  /** The size of each execution's history when it was last described. */
  readonly bytes = new Map<string, number>();
  /** Set once a read has failed or was given up. No further one can follow. */
  isBroken = false;
  private readonly stop = new AbortController();
  private readonly stored: ReturnType<typeof readStory>;
  private reading: Promise<void> | undefined;
  private watchers = 0;

  constructor(
    client: Client,
    private readonly id: string,
    runId: string,
    reveal: Reveal,
  ) {
    this.view = new ChatView(reveal);
    this.stored = readStory(client, id, { runId, wait: true, signal: this.stop.signal });
  }

  /** Counts a watcher until `signal` aborts. A read that nobody waits for any longer is given up. */
  watchUntil(signal: AbortSignal): void {
    signal.throwIfAborted();
    this.watchers++;
    signal.addEventListener('abort', () => {
      if (--this.watchers > 0 || !this.reading) return;
      this.isBroken = true;
      this.stop.abort();
    });
  }

  /** Waits for one more event of history, and adds it to the view. */
  next(): Promise<void> {
    this.reading ??= this.read().finally(() => {
      this.reading = undefined;
    });
    return this.reading;
  }

  private async read(): Promise<void> {
    try {
      const { done, value } = await this.stored.next();
      if (done || this.isBroken) throw new Error('The history of the chat can be read no further.');
      for (const item of value.items) this.view.read(this.id, item);
      this.seen.set(value.runId, value.eventId);
    } catch (error) {
      this.isBroken = true;
      throw error;
    }
  }
}

export class ChatReaders {
  private readonly kept = new LRUCache<string, ChatReader>(KEPT);

  constructor(
    private readonly client: Client,
    private readonly reveal: Reveal,
  ) {}

  /**
   * A reader that has read all that is stored, for use until `signal` aborts. Undefined if `asking`, which may be a
   * tenant's client, sees no such run.
   */
  async open(asking: Client, id: string, signal: AbortSignal, isSecondTry = false): Promise<ChatReader | undefined> {
    const info = (await describeIfAny(asking, id))?.workflowExecutionInfo;
    const runId = info?.execution?.runId;
    if (!runId) return undefined;
    const reader = await this.take(id, runId);
    reader.bytes.set(runId, Number(info.historySizeBytes));
    const size = [...reader.bytes.values()].reduce((sum, bytes) => sum + bytes);
    // The cache keeps its old size for a value that is set again.
    this.kept.delete(runId);
    this.kept.set(runId, reader, { size: size || 1 });
    reader.watchUntil(signal);
    while ((reader.seen.get(runId) ?? 0) < Number(info.historyLength) && !reader.view.isClosed) {
      signal.throwIfAborted();
      await reader.next();
    }
    if (reader.seen.has(runId) || isSecondTry) return reader;
    // A reset has forked the run, and this reader followed the branch that was closed.
    reader.isBroken = true;
    return this.open(asking, id, signal, true);
  }

  /** The kept reader of this execution or of an earlier one, which goes on into it, or else a new one. */
  private async take(id: string, runId: string): Promise<ChatReader> {
    let reader: ChatReader | undefined;
    const find = (execution: string) => {
      const kept = this.kept.get(execution);
      if (kept && !kept.isBroken) reader = kept;
      return reader !== undefined;
    };
    const from = find(runId) ? runId : (await goBack(this.client, id, runId, (began) => find(began.runId))).runId;
    // Another request may have opened the chat meanwhile.
    find(runId);
    if (from !== runId) this.kept.delete(from);
    return reader ?? new ChatReader(this.client, id, from, this.reveal);
  }
}
