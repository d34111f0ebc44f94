import {
  type DataConverter,
  defaultPayloadConverter,
  type LoadedDataConverter,
  type Payload,
  type PayloadCodec,
  type SerializationContext,
} from '@temporalio/common';
import { UsageError } from '../basics/errors.js';
import { isObject } from '../basics/json.js';
import { type History, type HistoryEvent, valueIn } from './history.js';
import {
  decode,
  ExternalStorageRunner,
  isLoadedDataConverter,
  isReferencePayload,
  loadDataConverter,
  MARKER,
  UNENCODED,
} from './temporal-internals.js';

const isPayload = (value: object): value is Payload =>
  'metadata' in value && isObject(value.metadata) && 'data' in value;

function* payloadsIn(part: unknown): Generator<Payload> {
  if (typeof part !== 'object' || part === null || ArrayBuffer.isView(part)) return;
  if (isPayload(part)) return yield part;
  for (const [key, inner] of Object.entries(part)) if (!UNENCODED.has(key)) yield* payloadsIn(inner);
}

/**
 * Undoes a data converter for one workflow: external storage, then the codecs, then the payload converter, each
 * with the serialization context that the payload was written under. Payloads become plain JSON, in place.
 */
export class Decoder {
  /** Activity ids, by the id of the event that scheduled them. */
  private readonly activities = new Map<string, string>();

  constructor(
    private readonly converter: LoadedDataConverter,
    private readonly workflow: { namespace: string; workflowId: string },
  ) {}

  /** Takes a history's events in order. */
  event(event: HistoryEvent): Promise<void> {
    const marker = event.markerRecordedEventAttributes;
    if (marker?.markerName === MARKER.localActivity) {
      const about = valueIn<{ activity_id: string }>(marker.details?.data?.payloads?.[0]);
      return this.part(event, { activityId: about?.activity_id, isLocal: true });
    }
    const scheduled = event.activityTaskScheduledEventAttributes?.activityId;
    if (scheduled) this.activities.set(String(event.eventId), scheduled);
    const later =
      event.activityTaskStartedEventAttributes ??
      event.activityTaskCompletedEventAttributes ??
      event.activityTaskFailedEventAttributes ??
      event.activityTaskTimedOutEventAttributes ??
      event.activityTaskCanceledEventAttributes;
    const activityId = this.activities.get(String(later?.scheduledEventId ?? event.eventId));
    return this.part(event, activityId === undefined ? undefined : { activityId, isLocal: false });
  }

  /** Decodes anything that holds payloads of the workflow itself, or else of one of its activities. */
  async part(part: unknown, activity?: { activityId: string | undefined; isLocal: boolean }): Promise<void> {
    const { externalStorage, payloadCodecs, payloadConverter } = this.converter;
    const isConverted = payloadConverter !== defaultPayloadConverter;
    if (!externalStorage && payloadCodecs.length === 0 && !isConverted) return;
    const context: SerializationContext = activity
      ? { type: 'activity', ...this.workflow, ...activity }
      : { type: 'workflow', ...this.workflow };

    const stored = [...payloadsIn(part)];
    if (stored.length === 0) return;
    if (!externalStorage && stored.some(isReferencePayload)) {
      throw new UsageError("A payload is in external storage. Give the workers' data converter, with that storage.");
    }
    const fetched = externalStorage ? await new ExternalStorageRunner(externalStorage).retrieve(stored) : stored;
    for (const [index, payload] of fetched.entries()) {
      // One at a time, because a codec may give a list of another length than it got.
      const [decoded = payload] = await decode(payloadCodecs, [payload], context);
      const { metadata, data } = isConverted
        ? defaultPayloadConverter.toPayload(payloadConverter.fromPayload(decoded, context))
        : decoded;
      Object.assign(stored[index] ?? {}, { metadata, data });
    }
  }
}

/**
 * Decodes a history from a file, in place, with the workers' data converter or just their codecs. A history
 * does not say which namespace it is from, so give that if a codec or converter uses the serialization context.
 */
export async function decodePayloads(
  history: unknown,
  converter: DataConverter | LoadedDataConverter | readonly PayloadCodec[],
  namespace = 'default',
): Promise<void> {
  if (typeof converter !== 'object' || !converter) {
    throw new UsageError('decodePayloads takes a data converter, or a list of codecs, after the history.');
  }
  const given = 'length' in converter ? { payloadCodecs: [...converter] } : converter;
  const { events }: History = isObject(history) ? history : {};
  const workflowId = events?.[0]?.workflowExecutionStartedEventAttributes?.workflowId ?? '';
  const decoder = new Decoder(isLoadedDataConverter(given) ? given : loadDataConverter(given), {
    namespace,
    workflowId,
  });
  if (!events) return decoder.part(history);
  for (const event of events) await decoder.event(event);
}
