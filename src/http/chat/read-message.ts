// Takes the new message, or the answers, out of what `useChat` posts.
// The earlier messages in the body are the browser's word only.
import { z } from 'zod';
import { parseOrRefuse } from '../../api/schema.js';
import { UsageError } from '../../basics/errors.js';
import { isObject, parseJson } from '../../basics/json.js';
import { checkMessage } from '../../core/input.js';
import { LIMITS } from '../../format/limits.js';
import { readBody } from '../body.js';
import type { ChatAnswer } from './messages.js';
import { EDITED, Refusal } from './refusal.js';

const id = z.string().min(1).max(200);

const bodySchema = z.object({
  id,
  messages: z.array(z.unknown()).min(1),
  trigger: z.string().optional(),
  messageId: z.string().nullish(),
});

/** A page may keep data of its own in a message. The model reads none of it. */
const isData = (part: unknown) => isObject(part) && typeof part.type === 'string' && part.type.startsWith('data-');

const messageSchema = z.object({
  id,
  role: z.literal(
    'user',
    "must be user, unless it answers a request for approval. A browser cannot give a call's result",
  ),
  parts: z
    .array(z.unknown())
    .transform((parts) => parts.filter((part) => !isData(part)))
    .pipe(
      z.array(
        z.discriminatedUnion('type', [
          z.object({ type: z.literal('text'), text: z.string() }),
          z.object({ type: z.literal('file'), url: z.string(), mediaType: z.string() }),
        ]),
      ),
    ),
});

/** Whatever else the browser says of a call, such as its arguments, is dropped here. */
const answerSchema = z.object({ id: z.string().min(1).max(300), approved: z.boolean() });

/** A request to stop has no body. Any other must be JSON, or a broken message to /api/stop would stop the chat "api". */
export async function readJson(request: Request, maxBytes: number): Promise<unknown> {
  const text = await readBody(request, maxBytes);
  if (text === undefined) throw new Refusal(413, `The request is over the limit of ${maxBytes} bytes.`);
  const body = text === '' ? {} : parseJson(text);
  if (body === undefined) throw new Refusal(400, 'The request is not JSON.');
  return body;
}

/** After `addToolApprovalResponse`, `useChat` posts the whole chat and names the reply that holds the request. */
function answersIn({ messages, messageId, trigger }: z.output<typeof bodySchema>): ChatAnswer[] {
  const reply = messages.find((each) => isObject(each) && each.id === messageId) ?? messages.at(-1);
  if (trigger === 'regenerate-message' || !isObject(reply) || reply.role !== 'assistant') return [];
  const parts: unknown[] = Array.isArray(reply.parts) ? reply.parts : [];
  const given = parts.flatMap((part) => (isObject(part) && part.state === 'approval-responded' ? [part.approval] : []));
  return parseOrRefuse('The answers', z.array(answerSchema).max(LIMITS.waitingCalls), given);
}

function messageIn(body: z.output<typeof bodySchema>) {
  const { id: messageId, parts } = parseOrRefuse('The last message', messageSchema, body.messages.at(-1));
  if (body.trigger === 'submit-message' && body.messageId === messageId) throw new Refusal(400, EDITED);
  const text = parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n\n');
  const files = parts.flatMap((part) => (part.type === 'file' ? { url: part.url, mediaType: part.mediaType } : []));
  const { attachments } = checkMessage({ text, attachments: files, messageId });
  return { isRepeated: body.trigger === 'regenerate-message', message: text, messageId, attachments };
}

export type PostedMessage = ReturnType<typeof messageIn>;

function refusing<Read>(read: () => Read): Read {
  try {
    return read();
  } catch (error) {
    // This error speaks only of what the browser sent.
    throw error instanceof UsageError ? new Refusal(error.code === 'too_large' ? 413 : 400, error.message) : error;
  }
}

export const readPost = (posted: unknown): { chatId: string } & ({ answers: ChatAnswer[] } | { said: PostedMessage }) =>
  refusing(() => {
    const body = parseOrRefuse('The request', bodySchema, posted);
    const answers = answersIn(body);
    return answers.length > 0 ? { chatId: body.id, answers } : { chatId: body.id, said: messageIn(body) };
  });

export const readAnswer = (posted: unknown): ChatAnswer =>
  refusing(() => parseOrRefuse('The answer', answerSchema, posted));
