// Takes the new message out of what `useChat` posts. The earlier messages in the body are the browser's word only.
import { z } from 'zod';
import { parseOrRefuse } from '../../api/schema.js';
import { UsageError } from '../../basics/errors.js';
import { parseJson } from '../../basics/json.js';
import { checkMessage } from '../../core/input.js';
import { readBody } from '../body.js';
import { Refusal } from './refusal.js';

const id = z.string().min(1).max(200);

const bodySchema = z.object({
  id,
  messages: z.array(z.unknown()).min(1),
  trigger: z.string().optional(),
  messageId: z.string().nullish(),
});

const messageSchema = z.object({
  id,
  role: z.literal('user', "must be user. A browser cannot answer the agent's calls or approve them"),
  parts: z.array(
    z.discriminatedUnion('type', [
      z.object({ type: z.literal('text'), text: z.string() }),
      z.object({ type: z.literal('file'), url: z.string(), mediaType: z.string() }),
    ]),
  ),
});

async function readJson(request: Request, maxBytes: number): Promise<unknown> {
  const text = await readBody(request, maxBytes);
  if (text === undefined) throw new Refusal(413, `The request is over the limit of ${maxBytes} bytes.`);
  const value = parseJson(text);
  if (value === undefined) throw new Refusal(400, 'The request is not JSON.');
  return value;
}

function messageIn(posted: unknown) {
  const body = parseOrRefuse('The request', bodySchema, posted);
  const { id: messageId, parts } = parseOrRefuse('The last message', messageSchema, body.messages.at(-1));
  if (body.trigger === 'submit-message' && body.messageId === messageId) {
    throw new Refusal(400, 'A message that was sent cannot be edited. Send a new one.');
  }
  const text = parts.flatMap((part) => (part.type === 'text' ? part.text : [])).join('\n\n');
  const files = parts.flatMap((part) => (part.type === 'file' ? { url: part.url, mediaType: part.mediaType } : []));
  const { attachments } = checkMessage({ text, attachments: files, messageId });
  return { chatId: body.id, message: text, messageId, attachments };
}

export async function readMessage(request: Request, maxBytes: number) {
  const posted = await readJson(request, maxBytes);
  try {
    return messageIn(posted);
  } catch (error) {
    // This error speaks only of what the browser sent.
    throw error instanceof UsageError ? new Refusal(error.code === 'too_large' ? 413 : 400, error.message) : error;
  }
}
