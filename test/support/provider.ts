// A stand-in provider, as strict about transcripts as the strictest real ones. It speaks Chat Completions, the
// Responses API and Anthropic's Messages API, by the path of the request.
import { once } from 'node:events';
import http from 'node:http';
import { text } from 'node:stream/consumers';

export function complaintAbout({ messages, tools }) {
  if (tools?.length === 0) return 'an empty list of tools';
  const seen = new Set();
  const owed = [];
  for (const { role, content, tool_calls: calls, tool_call_id: answers } of messages) {
    if (role === 'tool' ? owed.shift() !== answers : owed.length > 0) return 'answers that do not match the calls';
    if (typeof content !== 'string' && !content?.length && !calls?.length) return 'a message with no content';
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

function complaintAboutItems({ input, store, tools }) {
  if (store !== false) return 'a stored response';
  if (tools?.some((tool) => tool.strict !== false)) return 'a strict tool';
  const idsOf = (type) => input.flatMap((item) => (item.type === type ? item.call_id : []));
  if (String(idsOf('function_call')) !== String(idsOf('function_call_output'))) return 'a call with no output';
  if (idsOf('function_call').some((id) => id.length > 64)) return 'a long id';
  for (const [index, { type, id, summary, encrypted_content }] of input.entries()) {
    if (type !== 'reasoning' || !id) continue;
    if (!encrypted_content || !summary || !input[index + 1]?.id) return `reasoning ${id} that cannot be used`;
  }
  return undefined;
}

function complaintAboutBlocks({ messages }) {
  const blocks = messages.flatMap(({ content }) => content);
  const ids = blocks.flatMap((block) => (block.type === 'tool_use' ? block.id : []));
  if (String(ids) !== String(blocks.flatMap((block) => block.tool_use_id ?? []))) return 'a call with no result';
  if (!ids.every((id) => /^[\w-]+$/.test(id))) return 'an illegal id';
  return blocks.some((block) => block.text === '') ? 'an empty text block' : undefined;
}

const CHECKS = { responses: complaintAboutItems, messages: complaintAboutBlocks };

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

/** A response of the Responses API, and the items that it can hold. */
export const items = (output, more = {}) => ({
  body: {
    object: 'response',
    status: 'completed',
    error: null,
    output,
    usage: {
      input_tokens: 100,
      output_tokens: 20,
      total_tokens: 120,
      input_tokens_details: { cached_tokens: 64 },
      output_tokens_details: { reasoning_tokens: 5 },
    },
    ...more,
  },
});
export const item = {
  reasoning: (id) => ({ id, type: 'reasoning', summary: [], encrypted_content: `sealed-${id}` }),
  message: (text, phase) => ({
    ...{ id: `msg_${++ids}`, type: 'message', role: 'assistant', status: 'completed', phase },
    content: [{ type: 'output_text', text, annotations: [] }],
  }),
  call: ({ tool, args }, call_id) => ({
    ...{ id: `fc_${++ids}`, type: 'function_call', status: 'completed', call_id },
    ...{ name: tool, arguments: JSON.stringify(args) },
  }),
};

/** A response of Anthropic's Messages API, and the blocks that it can hold. */
export const blocks = (content, stop_reason) => ({
  body: {
    type: 'message',
    content,
    stop_reason: stop_reason ?? (content.some(({ type }) => type === 'tool_use') ? 'tool_use' : 'end_turn'),
    usage: { input_tokens: 30, cache_creation_input_tokens: 6, cache_read_input_tokens: 64, output_tokens: 20 },
  },
});
export const block = {
  thinking: (thinking, signature) => ({ type: 'thinking', thinking, signature }),
  text: (text) => ({ type: 'text', text }),
  call: ({ tool, args }, id) => ({ type: 'tool_use', id, name: tool, input: args }),
};

export const turnOf = (body) => body.messages.filter((message) => message.role === 'assistant').length + 1;

/** `respond` gets each request's body, and gives `{ status, headers, body | raw }` or a function that writes the response. */
export async function startProvider(respond) {
  const requests = [];
  const server = http.createServer(async (request, response) => {
    const raw = await text(request).catch(() => undefined);
    if (raw === undefined) return;
    const body = JSON.parse(raw);
    const complaint = (CHECKS[request.url.split('/').at(-1)] ?? complaintAbout)(body);
    requests.push({ raw, body, complaint, url: request.url, headers: request.headers, at: Date.now() });
    const answer = complaint ? { status: 400, body: { error: { message: complaint } } } : await respond(body, requests);
    if (typeof answer === 'function') return answer(response);
    response.writeHead(answer.status ?? 200, { 'content-type': 'application/json', ...answer.headers });
    response.end(answer.raw ?? JSON.stringify(answer.body));
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  // Tests spread this into a model's options, so `requests` is not enumerable.
  const options = { baseUrl: `http://127.0.0.1:${server.address().port}/v1` };
  return Object.defineProperty(options, 'requests', { value: requests });
}

/** Gives these responses in order, and the last for ever. */
export const providerOf = (...responses) =>
  startProvider((_body, { length }) => responses[length - 1] ?? responses.at(-1));
