// The stand-in provider's responses as streams of server-sent events.
export const sse = (events) =>
  events.map((event) => `data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`).join('');

/** `end` finishes the response, or fails to. */
export const streams =
  (events, end = (response) => response.end()) =>
  (response) => {
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    response.write(sse(events), () => end(response));
  };

export const chunk = (delta, finish_reason = null) => ({ choices: [{ index: 0, delta, finish_reason }] });

const piecesOf = (text, size) => text?.match(new RegExp(`[^]{1,${size}}`, 'g')) ?? [];

/** For each protocol, the events that add up to a plain response, with its texts in pieces of `size`. */
export const eventsOf = {
  chat({ body: { choices, usage } }, size = 3) {
    const [{ message, finish_reason }] = choices;
    return [
      ...piecesOf(message.reasoning_content, size).map((reasoning_content) => chunk({ reasoning_content })),
      ...piecesOf(message.content, size).map((content) => chunk({ content })),
      ...(message.tool_calls ?? []).flatMap(({ function: { name, arguments: args }, ...call }, index) => [
        chunk({ tool_calls: [{ index, ...call, function: { name } }] }),
        ...piecesOf(args, size).map((piece) => chunk({ tool_calls: [{ index, function: { arguments: piece } }] })),
      ]),
      chunk({}, finish_reason),
      { choices: [], usage },
      '[DONE]',
    ];
  },
  responses: ({ body }, size = 3) => [
    ...body.output.flatMap((item, output_index) => [
      { type: 'response.output_item.added', output_index, item: { ...item, content: [] } },
      ...piecesOf(item.content?.[0].text, size).map((delta) => ({
        ...{ type: 'response.output_text.delta', output_index, item_id: item.id, delta },
      })),
      { type: 'response.output_item.done', output_index, item },
    ]),
    { type: `response.${body.status}`, response: body },
  ],
  anthropic: ({ body: { content, stop_reason, usage } }, size = 3) => [
    { type: 'message_start', message: { usage } },
    ...content.flatMap(({ text, thinking, signature, input, ...block }, index) => [
      { type: 'content_block_start', index, content_block: { ...block, text: '', thinking: '' } },
      ...[
        ...piecesOf(text, size).map((piece) => ({ type: 'text_delta', text: piece })),
        ...piecesOf(thinking, size).map((piece) => ({ type: 'thinking_delta', thinking: piece })),
        ...(signature ? [{ type: 'signature_delta', signature }] : []),
        ...piecesOf(JSON.stringify(input), size).map((partial_json) => ({ type: 'input_json_delta', partial_json })),
      ].map((delta) => ({ type: 'content_block_delta', index, delta })),
      { type: 'content_block_stop', index },
    ]),
    { type: 'message_delta', delta: { stop_reason }, usage },
    { type: 'message_stop' },
  ],
};
