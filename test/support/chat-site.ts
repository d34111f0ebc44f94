// Drives the chat handler with the class behind `useChat`, and with its default transport.
import { Chat } from '@ai-sdk/react';
import { DefaultChatTransport } from 'ai';
import { AgentClient } from 'loop-veto/client';
import { chatHandler, chatRunId } from 'loop-veto/http';
import { agentsPlugin, memoryStream, scriptedModel } from 'loop-veto/worker';

export const API = 'http://127.0.0.1/api/chat';
export const JSON_TYPE = { 'content-type': 'application/json' };
export const userSays = (text, id = 'm1') => ({ id, role: 'user', parts: [{ type: 'text', text }] });

/** A model that streams what `write` gives `onText`, and then replies from the script. */
export function writing(replies, write) {
  const script = scriptedModel(replies);
  const complete = async (request) => {
    await write(request);
    return script.complete({ ...request, onText: undefined });
  };
  return { ...script, complete };
}

export function serve(lab, options) {
  const agents = new AgentClient(lab.temporal, { stream: memoryStream() });
  const authorize = ({ headers }) => (headers.has('user') ? { user: headers.get('user') } : null);
  const handler = chatHandler({ agents, agent: lab.name, authorize, ...options });
  const site = {
    handler,
    id: chatRunId(lab.name, 'ada', 'c'),
    /** All that the browser has been sent. */
    sent: '',
    async fetch(url, init = {}, user = 'ada') {
      const response = await handler(
        new Request(url, { ...init, headers: { ...init.headers, ...(user && { user }) } }),
      );
      const transform = (bytes, next) => {
        site.sent += Buffer.from(bytes);
        next.enqueue(bytes);
      };
      return new Response(response.body?.pipeThrough(new TransformStream({ transform })), response);
    },
    post: (path, body, user) =>
      site.fetch(API + path, { method: 'POST', headers: JSON_TYPE, body: JSON.stringify(body) }, user),
    load: async (user) => (await site.fetch(`${API}/c/messages`, {}, user)).json(),
    page: (messages, init) =>
      new Chat({ id: 'c', messages, ...init, transport: new DefaultChatTransport({ api: API, fetch: site.fetch }) }),
  };
  return site;
}

export async function open(lab, { replies, model = scriptedModel(replies), ...recipe }, options) {
  const plugins = [agentsPlugin({ tools: [lab.toolset(recipe)], model, stream: memoryStream() })];
  await lab.worker({ ...recipe, model, options: { plugins } });
  return serve(lab, options);
}

export function lineOf(part) {
  if (part.type === 'text') return part.providerMetadata?.loopVeto.withdrawn ? `withdrawn: ${part.text}` : part.text;
  if (part.type === 'data-veto') return `${part.data.when} veto by ${part.data.rule}`;
  if (part.type === 'data-outcome') return `outcome of ${lineOf(part.data)}`;
  if (part.type === 'data-refusal') return part.data.cause;
  return part.type === 'file' ? part.url : `${part.type} ${part.input.quantity} ${part.state}`;
}
export const linesOf = ({ messages }) => messages.flatMap(({ parts }) => parts.map(lineOf));
export const outline = ({ messages }) => messages.map(({ id, metadata, parts }) => [id, metadata, parts.map(lineOf)]);
