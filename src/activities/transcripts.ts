import { Context } from '@temporalio/activity';
import { LRUCache } from 'lru-cache';
import type { DeclaredTool, Message } from '../format/messages.js';
import {
  type ModelInput,
  type Page,
  type PageRequest,
  TRANSCRIPT_QUERY,
  type TranscriptItem,
} from '../format/protocol.js';

export interface Transcript {
  tools: readonly DeclaredTool[];
  messages: Message[];
}

const CACHE_CHARACTERS = 64_000_000;
const CACHE_RUNS = 2000;

/**
 * The transcripts of recent runs. Only what a workflow sent or served goes in, never a reply that this
 * worker got, since that attempt may have timed out. So a cached transcript is always a true prefix.
 */
export class Transcripts {
  private readonly cache = new LRUCache<string, { items: TranscriptItem[]; size: number }>({
    max: CACHE_RUNS,
    maxSize: CACHE_CHARACTERS,
    sizeCalculation: ({ size }) => size,
  });

  async of({ length, fresh }: ModelInput): Promise<Transcript> {
    const known = this.cache.get(runId()) ?? { items: [], size: 0 };
    const freshFrom = length - fresh.length;
    const missing = known.items.length < freshFrom ? await fetchItems(known.items.length, freshFrom) : [];
    const added = [...missing, ...fresh.slice(Math.max(0, known.items.length - freshFrom))];
    const items = [...known.items, ...added];
    this.cache.set(runId(), { items, size: known.size + JSON.stringify(added).length });

    const [first] = items;
    const messages = items.slice(1, length).filter((item) => 'role' in item);
    return { tools: first && 'tools' in first ? first.tools : [], messages };
  }

  forget(): void {
    this.cache.delete(runId());
  }
}

const runId = (): string => Context.current().info.workflowExecution?.runId ?? '';

async function fetchItems(from: number, to: number): Promise<TranscriptItem[]> {
  const { client, info } = Context.current();
  const workflow = client.workflow.getHandle(info.workflowExecution?.workflowId ?? '', runId());
  let lines = '';
  for (let next: PageRequest | null = { from, to, skip: 0 }; next; ) {
    const page: Page = await workflow.query<Page, [PageRequest]>(TRANSCRIPT_QUERY, next);
    lines += page.text;
    next = page.next;
  }
  return lines
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}
