// Takes the new message out of what `useChat` posts. The earlier messages in the body are the browser's word only.
import { z } from 'zod';
import { parseOrRefuse } from '../../api/schema.js';
import { UsageError } from '../../basics/errors.js';
import { isObject, parseJson } from '../../basics/json.js';
import { checkMessage } from '../../core/input.js';
import { readBody } from '../body.js';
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
  role: z.literal('user', "must be user. A browser cannot answer the agent's calls or approve them"),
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

/** Undefined if the body is not JSON. */
export async function readJson(request: Request, maxBytes: number): Promise<unknown> {
  const text = await readBody(request, maxBytes);
  if (text === undefined) throw new Refusal(413, `The request is over the limit of ${maxBytes} bytes.`);
  return parseJson(text);
}

function messageIn(posted: unknown) {
  const body = parseOrRefuse('The request', bodySchema, posted);
  const { id: messageId, parts } = parseOrRefuse('The last message', messageSchema, body.messages.at(-1));
  if (body.trigger === 'submit-message' && body.messageId === messageId) throw new Refusal(400, EDITED);
  const text = parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n\n');
  const files = parts.flatMap((part) => (part.type === 'file' ? { url: part.url, mediaType: part.mediaType } : []));
  const { attachments } = checkMessage({ text, attachments: files, messageId });
  return { chatId: body.id, isRepeated: body.trigger === 'regenerate-message', message: text, messageId, attachments };
}

export function readMessage(posted: unknown) {
  if (posted === undefined) throw new Refusal(400, 'The request is not JSON.');
  try {
    return messageIn(posted);
  } catch (error) {
    // This error speaks only of what the browser sent.
    throw error instanceof UsageError ? new Refusal(error.code === 'too_large' ? 413 : 400, error.message) : error;
  }
}
