import { Context } from '@temporalio/activity';
import type { WorkflowHandle } from '@temporalio/client';
import { LRUCache } from 'lru-cache';
import { joinNative } from '../format/native.js';
import {
  type ModelInput,
  type Page,
  type PageRequest,
  TRANSCRIPT_QUERY,
  type TranscriptItem,
  type TranscriptName,
} from '../format/protocol.js';
import { causedByStatus } from '../history/grpc.js';
import type { RequestContent } from '../models/model.js';
import { presentRun } from './present-run.js';

const CACHE_CHARACTERS = 64_000_000;
const CACHE_RUNS = 5000;

/**
 * The transcripts of recent runs. Only what a workflow sent or served goes in, never a reply that this
 * worker got, since that attempt may have timed out. So a cached transcript is always a true prefix.
 */
export class TranscriptCache {
  private readonly cache = new LRUCache<string, { items: TranscriptItem[]; size: number } & TranscriptName>({
    max: CACHE_RUNS,
    maxSize: CACHE_CHARACTERS,
    sizeCalculation: ({ size }) => size,
  });

  async of({ length, natives, transcript, revision, ...input }: ModelInput): Promise<RequestContent> {
    const fresh = joinNative(input.fresh, natives);
    const cached = this.cache.get(keyOf(transcript));
    const known = cached && cached.revision === revision ? cached : { items: [], size: 0 };
    const freshFrom = length - fresh.length;
    const missing =
      known.items.length < freshFrom ? await fetchItems({ transcript, revision }, known.items.length, freshFrom) : [];
    const added = [...missing, ...fresh.slice(Math.max(0, known.items.length - freshFrom))];
    const items = [...known.items, ...added];
    const size = known.size + JSON.stringify(added).length;
    // The request for a summary is made once.
    if (transcript !== 'summary') this.cache.set(keyOf(transcript), { items, revision, size });

    const [first] = items;
    const messages = items.slice(1, length).filter((item) => 'role' in item);
    return { tools: first && 'tools' in first ? first.tools : [], messages };
  }

  forget(): void {
    this.cache.delete(keyOf(undefined));
    this.cache.delete(keyOf('subagent'));
  }
}

const keyOf = (transcript: TranscriptName['transcript']): string => `${presentRun().runId}/${transcript ?? 'main'}`;

async function fetchItems(of: TranscriptName, from: number, to: number): Promise<TranscriptItem[]> {
  const { workflowId, runId } = presentRun();
  const workflow = Context.current().client.workflow.getHandle(workflowId, runId);
  let lines = '';
  for (let next: PageRequest | null = { from, to, skip: 0, of }; next; ) {
    const page: Page = await queryPage(workflow, next);
    lines += page.text;
    next = page.next;
  }
  return lines
    .split('\n')
    .slice(0, -1)
    .map((line) => JSON.parse(line));
}

/** Asks until the workflow can answer, or the activity is cancelled. */
async function queryPage(workflow: WorkflowHandle, request: PageRequest): Promise<Page> {
  for (;;) {
    try {
      return await workflow.query<Page, [PageRequest]>(TRANSCRIPT_QUERY, request);
    } catch (error) {
      // A query gets these while a worker replays a long run.
      if (!causedByStatus(error, 'CANCELLED', 'DEADLINE_EXCEEDED', 'FAILED_PRECONDITION')) throw error;
      await Context.current().sleep('1s');
    }
  }
}
