// A stand-in for an OpenAI-compatible provider, as strict about transcripts as the strictest real ones.
import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';

export function complaintAbout({ messages, tools }) {
  if (tools?.length === 0) return 'an empty list of tools';
  const seen = new Set();
  const owed = [];
  for (const { role, content, tool_calls: calls, tool_call_id: answers } of messages) {
    if (role === 'tool' ? owed.shift() !== answers : owed.length > 0) return 'answers that do not match the calls';
    if (typeof content !== 'string' && !calls?.length) return 'a message with no content';
    for (const { id, type, function: called } of calls ?? []) {
      if (!id || seen.has(id) || type !== 'function') return `a bad call ${id}`;
      if (!/^[\w-]{1,64}$/.test(called.name)) return `a bad name ${called.name}`;
      if (!called.arguments.startsWith('{') || !JSON.parse(called.arguments)) return 'bad arguments';
      seen.add(id);
      owed.push(id);
    }
  }
  return owed.length > 0 ? 'a call with no answer' : undefined;
}

export const USAGE = {
  prompt_tokens: 100,
  completion_tokens: 20,
  prompt_tokens_details: { cached_tokens: 64 },
  completion_tokens_details: { reasoning_tokens: 5 },
};

export const reply = (message, finish_reason, more = {}) => ({
  body: { choices: [{ message: { role: 'assistant', ...message }, finish_reason }], usage: USAGE, ...more },
});
export const says = (content) => reply({ content }, 'stop');
export const wireCall = ({ tool, args }, id) => ({
  id,
  type: 'function',
  function: { name: tool, arguments: JSON.stringify(args) },
});

let ids = 0;
export const asks = (...calls) =>
  reply({ content: null, tool_calls: calls.map((call) => wireCall(call, `call_${++ids}`)) }, 'tool_calls');

export const turnOf = (body) => body.messages.filter((message) => message.role === 'assistant').length + 1;

/** `respond` gets each request's body, and gives `{ status, headers, body | raw }` or a function that writes the response. */
export async function startProvider(respond) {
  const requests = [];
  const server = http.createServer(async (request, response) => {
    const raw = await text(request).catch(() => undefined);
    if (raw === undefined) return;
    const body = JSON.parse(raw);
    const complaint = complaintAbout(body);
    requests.push({ raw, body, complaint, url: request.url, headers: request.headers, at: Date.now() });
    const answer = complaint ? { status: 400, body: { error: { message: complaint } } } : await respond(body, requests);
    if (typeof answer === 'function') return answer(response);
    response.writeHead(answer.status ?? 200, { 'content-type': 'application/json', ...answer.headers });
    response.end(answer.raw ?? JSON.stringify(answer.body));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  return { baseUrl: `http://127.0.0.1:${server.address().port}/v1`, requests };
}

/** Gives these responses in order, and the last for ever. */
export const providerOf = (...responses) =>
  startProvider((_body, { length }) => responses[length - 1] ?? responses.at(-1));
