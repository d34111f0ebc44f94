// Finds the model's requests among OpenTelemetry spans: in OTLP's JSON, as a collector saves it, or a span to an
// object, as the SDKs print them.
import { isObject, type Json, type JsonObject } from '../../basics/json.js';
import { inside, type Located, refusal } from './json-values.js';

const MESSAGES = ['gen_ai.input.messages', 'gen_ai.output.messages'];
const MODEL_OPERATIONS = ['chat', 'generate_content', 'text_completion'];

const objectIn = (value: Json | undefined): JsonObject => (isObject(value) ? value : {});
const objectsIn = (value: Json | undefined): JsonObject[] => (Array.isArray(value) ? value.map(objectIn) : []);

/** OTLP writes an object as a list of keys and values, and wraps each value in its type. */
const fromPairs = (pairs: Json | undefined): JsonObject =>
  Object.fromEntries(objectsIn(pairs).map(({ key, value }) => [key, fromTyped(objectIn(value))]));

function fromTyped({
  arrayValue,
  kvlistValue,
  intValue,
  stringValue,
  doubleValue,
  boolValue,
  bytesValue,
}: JsonObject): Json {
  if (isObject(arrayValue)) return objectsIn(arrayValue.values).map(fromTyped);
  if (isObject(kvlistValue)) return fromPairs(kvlistValue.values);
  if (intValue !== undefined) return Number.isSafeInteger(Number(intValue)) ? Number(intValue) : intValue;
  return stringValue ?? doubleValue ?? boolValue ?? bytesValue ?? null;
}

const traceOf = (span: JsonObject) => span.traceId ?? span.trace_id ?? objectIn(span.context).trace_id;

/** Older conventions have no name for the operation. */
const isOfModel = ({ 'gen_ai.operation.name': operation, 'gen_ai.request.model': model }: JsonObject) =>
  operation === undefined ? model !== undefined : MODEL_OPERATIONS.includes(String(operation));

export const holdsSpans = (value: JsonObject): boolean =>
  'resourceSpans' in value || ('attributes' in value && traceOf(value) !== undefined);

function under(at: Located<JsonObject>, field: string): Located<JsonObject>[] {
  const list = inside(at, field, null);
  return objectsIn(at.value[field]).map((each, index) => inside(list, index, each));
}

/** Each span that has messages, as a request with the id of its conversation or trace, and grouped by that id. */
export function requestsIn(at: Located<JsonObject>): Located<JsonObject>[] {
  const spans =
    'resourceSpans' in at.value
      ? under(at, 'resourceSpans')
          .flatMap((each) => under(each, 'scopeSpans'))
          .flatMap((each) => under(each, 'spans'))
      : [at];
  const traces = new Map<Json | undefined, Located<JsonObject>[]>();
  for (const span of spans) {
    const given = span.value.attributes;
    const attributes = isObject(given) ? given : fromPairs(given);
    const messages = Object.entries(attributes).filter(([name]) => MESSAGES.includes(name));
    if (messages.length === 0) {
      if (!isOfModel(attributes)) continue;
      throw refusal(span, `This span of a model has no ${MESSAGES.join(' or ')}. Record it with its content.`);
    }
    const id = attributes['gen_ai.conversation.id'] ?? traceOf(span.value) ?? null;
    traces.set(id, [...(traces.get(id) ?? []), inside(span, 'attributes', { id, ...Object.fromEntries(messages) })]);
  }
  return [...traces.values()].flat();
}
