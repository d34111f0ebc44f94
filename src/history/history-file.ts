import { z } from 'zod';
import { describeIssues, UsageError } from '../basics/errors.js';
import { isObject } from '../basics/json.js';
import { readJsonFile } from '../files/read-json.js';
import type { History } from './history.js';
import { msToTs } from './temporal-internals.js';

const eventTime = z.iso.datetime({ offset: true }).transform((text) => msToTs(Date.parse(text)));
const fileSchema = z.object({ events: z.array(z.looseObject({ eventId: z.coerce.number(), eventTime })).min(1) });
const payloadSchema = z.object({ metadata: z.record(z.string(), z.string()), data: z.string().default('') });

const bytesOf = (base64: string) => Buffer.from(base64, 'base64');

function withBytes(value: unknown): unknown {
  if (Array.isArray(value)) return value.map(withBytes);
  if (!isObject(value)) return value;
  const payload = 'metadata' in value ? payloadSchema.safeParse(value).data : undefined;
  if (!payload) return Object.fromEntries(Object.entries(value).map(([key, inner]) => [key, withBytes(inner)]));
  const metadata = Object.entries(payload.metadata).map(([key, inner]) => [key, bytesOf(inner)]);
  return { metadata: Object.fromEntries(metadata), data: bytesOf(payload.data) };
}

/**
 * Reads a history as the Web UI downloads it, or as `temporal workflow show -o json` writes it. Only what a
 * trace needs is converted. The SDK's `historyFromJSON` throws wherever npm has installed protobufjs twice.
 */
export function readHistoryFile(path: string): History {
  const parsed = fileSchema.safeParse(withBytes(readJsonFile(path)));
  const gap = parsed.data?.events.findIndex(({ eventId }, index) => eventId !== index + 1) ?? -1;
  if (parsed.success && gap < 0) return parsed.data as object;
  const problem = parsed.error
    ? describeIssues(parsed.error).slice(0, 200)
    : `event ${gap + 1} is missing or out of place`;
  throw new UsageError(
    `${path} is no Temporal history (${problem}). Use \`temporal workflow show -o json\`, or the Web UI's download.`,
  );
}
