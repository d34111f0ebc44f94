// Anyone can write a `Model`, and a workflow that cannot read a stored reply never moves again. So every
// completion is checked here, before it is stored.
import { z } from 'zod';
import { describeIssues, messageOf } from '../basics/errors.js';
import { asStored } from '../basics/json.js';
import { LIMITS, oversized } from '../format/limits.js';
import { type Completion, NO_USAGE } from '../format/messages.js';
import { badReply, type Model, type ModelRequest } from './model.js';
import { toCompletion, tooLarge } from './reply.js';

const tokens = z.number().nonnegative().default(0);
const headers = z.record(z.string(), z.string());
const object = z.looseObject({});

const callSchema = z.looseObject({
  id: z.string().optional(),
  function: z.object({ name: z.string(), arguments: z.unknown().optional() }),
});

const completionSchema = z.object({
  message: z.looseObject({ content: z.string().nullish(), tool_calls: z.array(callSchema).nullish() }),
  malformed: z.record(z.string(), z.object({ tool: z.string(), args: z.string(), problem: z.string() })).optional(),
  unusable: z
    .object({
      ended: z.enum(['truncated', 'model_refused']),
      reason: z.string(),
      early: z.literal(true).exactOptional(),
    })
    .optional(),
  usage: z.object({ input: tokens, output: tokens, cached: tokens, reasoning: tokens }).default(NO_USAGE),
  wire: z
    .object({
      request: z.looseObject({ method: z.string(), url: z.string(), headers, params: object, sha256: z.string() }),
      response: z.object({ status: z.number(), headers, body: z.string() }),
      providerMs: z.number(),
    })
    .optional(),
  kind: z.enum(['scripted', 'custom']).optional(),
  native: z
    .object({
      origin: z.string(),
      digest: z.string().optional(),
      parts: z.array(z.looseObject({ type: z.string(), data: object })).optional(),
    })
    .optional(),
  model: z.string().optional(),
  passedOver: z.array(z.object({ model: z.string(), reason: z.string() })).optional(),
});

function parse(given: unknown): z.output<typeof completionSchema> {
  try {
    return completionSchema.parse(asStored(given ?? null));
  } catch (error) {
    throw badReply(`is not a completion: ${error instanceof z.ZodError ? describeIssues(error) : messageOf(error)}`);
  }
}

/** Mends the calls as a provider's are mended, and throws for any other fault. A sound completion is unchanged. */
export async function checkCompletion(given: unknown, model: Model, request: ModelRequest): Promise<Completion> {
  const { message, malformed, usage, ...rest } = parse(given);
  const { role: _role, native: _native, content, tool_calls, ...echoed } = message;
  const calls = (tool_calls ?? []).map(({ id, type: _type, function: called, ...echoed }) => ({
    id,
    ...called,
    echoed,
  }));
  const kind = rest.kind ?? (rest.wire ? undefined : model.scripted ? 'scripted' : 'custom');
  // The other kinds have made their ids unique already, and a script never needs the transcript fetched.
  const earlier = kind === 'custom' && calls.length > 0 ? (await request.transcript()).messages : [];
  const mended = toCompletion({ text: content ?? '', calls, echoed, usage }, { turn: request.turn, earlier });
  const allMalformed = { ...malformed, ...mended.malformed };
  const name = rest.model ?? model.name;
  const about = { ...(kind && { kind }), ...(name && { model: name }) };
  // The schema has checked `wire` and `native` as far as the workflow and the trace read them.
  const completion = {
    ...rest,
    ...mended,
    ...(Object.keys(allMalformed).length > 0 && { malformed: allMalformed }),
    ...about,
  } as Completion;
  // Arguments and a provider's body are text here, so their own nesting does not count.
  const problem = oversized('the reply with its record', completion, LIMITS.storedResultBytes);
  return problem ? { ...tooLarge(problem, usage), ...about } : completion;
}
