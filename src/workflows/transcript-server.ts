import { defineQuery, setHandler } from '@temporalio/workflow';
import { same } from '../basics/json.js';
import { storedSize } from '../format/limits.js';
import {
  type ModelInput,
  type Page,
  type PageRequest,
  TRANSCRIPT_QUERY,
  type TranscriptItem,
  type TranscriptName,
} from '../format/protocol.js';
import type { RequestContent } from '../models/model.js';

/** Larger news is left for the worker to fetch, so that history holds it only once. */
const FRESH_BYTES = 64 * 1024;
/** A character takes three bytes at most, which keeps a page under the payload limit. */
const PAGE_CHARACTERS = 500_000;

/** Gives a model's activity only what is new of a transcript, and serves the rest to a worker that lacks it. */
export class TranscriptServer {
  private latest: RequestContent & { name: TranscriptName } = { name: {}, tools: [], messages: [] };
  private readonly sent = new Map<TranscriptName['transcript'], { revision: number | undefined; length: number }>();

  constructor() {
    setHandler(defineQuery<Page, [PageRequest]>(TRANSCRIPT_QUERY), (request) => this.page(request), {
      description: 'Pages of the transcript, for the model activity.',
    });
  }

  /** The part of an activity's input that stands for the transcript. */
  offer(name: TranscriptName, { tools, messages }: RequestContent): Omit<ModelInput, 'turn'> {
    const { transcript, revision } = name;
    const length = messages.length + 1;
    const before = this.sent.get(transcript);
    this.latest = { name, tools, messages };
    if (transcript !== 'summary') this.sent.set(transcript, { revision, length });
    const news = this.items(before && before.revision === revision ? before.length : 0, length);
    return { ...name, length, fresh: storedSize(news) <= FRESH_BYTES ? news : [] };
  }

  private items(from: number, to: number): TranscriptItem[] {
    const { tools, messages } = this.latest;
    return from === 0 ? [{ tools }, ...messages.slice(0, to - 1)] : messages.slice(from - 1, to - 1);
  }

  private page({ from, to, skip, of }: PageRequest): Page {
    // An attempt that the run has given up on must not fill its worker's cache with another transcript.
    if (!same(of, this.latest.name)) throw new Error('The run has moved on to another transcript.');
    let text = '';
    for (const [index, item] of this.items(from, to).entries()) {
      const start = index === 0 ? skip : 0;
      const line = `${JSON.stringify(item)}\n`;
      const end = start + PAGE_CHARACTERS - text.length;
      text += line.slice(start, end);
      if (end < line.length) return { text, next: { from: from + index, to, skip: end, of } };
    }
    return { text, next: null };
  }
}
