// One conversation in each form of log: the user asks, the model looks up 1 and says so, orders 2, which fails, orders
// 13, and says that it is done.
const STEPS = [
  { id: 'a', name: 'look', args: { quantity: 1 }, text: 'Looking.', told: '{"stock":20}' },
  { id: 'b', name: 'order', args: { quantity: 2 }, text: '', told: 'Error: busy', failed: true },
  { id: 'c', name: 'order', args: { quantity: 13 }, text: '', told: 'ok' },
];
const texts = (text, type = 'text') => (text ? [{ type, text }] : []);
const written = ({ name, args }) => ({ name, arguments: JSON.stringify(args) });
const [ask, done] = [
  { role: 'user', content: 'Go.' },
  { role: 'assistant', content: 'Done.' },
];
const around = (step) => [ask, ...STEPS.flatMap(step), done];

export const chat = around((step) => [
  { role: 'assistant', content: step.text, tool_calls: [{ id: step.id, type: 'function', function: written(step) }] },
  { role: 'tool', tool_call_id: step.id, content: step.told },
]);

const thinksAndSays = ({ text }) => [
  { type: 'reasoning', id: 'rs', summary: [{ type: 'summary_text', text: 'Hm.' }] },
  ...(text ? [{ type: 'message', role: 'assistant', status: 'completed', content: texts(text, 'output_text') }] : []),
];
export const responses = around((step) => [
  ...thinksAndSays(step),
  { type: 'function_call', id: `fc_${step.id}`, call_id: step.id, ...written(step) },
  { type: 'function_call_output', call_id: step.id, output: step.told },
]);
const agentsSdk = around((step) => [
  ...thinksAndSays(step),
  { type: 'function_call', callId: step.id, ...written(step), providerData: { type: 'function_call' } },
  { type: 'function_call_result', callId: step.id, name: step.name, output: { type: 'text', text: step.told } },
]);

const blocks = ({ id, name, args, text }) => [
  { type: 'thinking', thinking: 'Hm.', signature: 's' },
  ...texts(text),
  { type: 'tool_use', id, name, input: args },
];
const answered = ({ id, told, failed }) => ({
  role: 'user',
  content: [{ type: 'tool_result', tool_use_id: id, content: texts(told), is_error: failed }],
});
export const anthropic = around((step) => [{ role: 'assistant', content: blocks(step) }, answered(step)]);

export const entry = (message, more = {}) => ({
  type: message.role,
  parentUuid: null,
  sessionId: 's',
  cwd: '/app',
  message,
  ...more,
});
export const claudeCode = [
  { type: 'summary', summary: 'An order', leafUuid: 'u' },
  entry({ role: 'user', content: 'Caveat: local commands follow.' }, { isMeta: true }),
  entry(ask),
  ...STEPS.flatMap((step) => [
    ...blocks(step).map((block) =>
      entry({ id: `msg_${step.id}`, type: 'message', role: 'assistant', content: [block] }),
    ),
    { type: 'progress', sessionId: 's', data: { type: 'hook_progress' } },
    entry(answered(step), { toolUseResult: { stdout: step.told } }),
  ]),
  entry(done),
  { type: 'system', subtype: 'turn_duration', sessionId: 's' },
];

const uiOf = (part) => [
  { id: 'u', role: 'user', parts: texts('Go.') },
  {
    id: 'm',
    role: 'assistant',
    parts: [
      ...STEPS.flatMap((step) => [{ type: 'step-start' }, ...texts(step.text), part(step)]),
      { type: 'step-start' },
      { type: 'data-weather', data: { text: 'Fine.' } },
      { type: 'text', text: 'Done.', state: 'done' },
    ],
  },
];
export const ui = uiOf(({ id, name, args, told, failed }) => ({
  ...{ type: `tool-${name}`, toolCallId: id, input: args },
  ...(failed ? { state: 'output-error', errorText: told } : { state: 'output-available', output: told }),
}));
const invocation = ({ id, name, args, told }) => ({
  state: 'result',
  toolCallId: id,
  toolName: name,
  args,
  result: told,
});
const [, oldAnswer] = uiOf((step) => ({ type: 'tool-invocation', toolInvocation: invocation(step) }));
const oldUi = [ask, { ...oldAnswer, content: 'Looking.Done.', toolInvocations: STEPS.map(invocation) }];

const modelOf = (input, output) =>
  around((step) => {
    const tool = { toolCallId: step.id, toolName: step.name };
    return [
      { role: 'assistant', content: [...texts(step.text), { type: 'tool-call', ...tool, [input]: step.args }] },
      { role: 'tool', content: [{ type: 'tool-result', ...tool, ...output(step) }] },
    ];
  });

const langChainOf = (write) => [
  write('human', 'Human', { content: 'Go.' }),
  ...STEPS.flatMap((step) => [
    write('ai', 'AI', {
      content: blocks(step),
      tool_calls: [{ type: 'tool_call', id: step.id, name: step.name, args: step.args }],
      additional_kwargs: { tool_calls: [{ id: step.id, function: written(step) }] },
      response_metadata: { model_name: 'm' },
    }),
    write('tool', 'Tool', { content: step.told, tool_call_id: step.id, status: step.failed ? 'error' : 'success' }),
  ]),
  write('ai', 'AI', { content: 'Done.' }),
];

const says = (text) => (text ? [{ type: 'text', content: text }] : []);
export const openTelemetry = [
  { role: 'user', parts: says('Go.') },
  ...STEPS.flatMap(({ id, name, args, text, told }) => [
    { role: 'assistant', parts: [...says(text), { type: 'tool_call', id, name, arguments: args }] },
    { role: 'tool', parts: [{ type: 'tool_call_response', id, response: told }] },
  ]),
  { role: 'assistant', parts: says('Done.'), finish_reason: 'stop' },
];

export const FORMS = [
  ['Chat Completions', '', chat],
  ['Responses items', '', responses],
  ['Responses items', 'of the Agents SDK', agentsSdk],
  ['Anthropic messages', '', anthropic],
  ['Claude Code transcript', '', claudeCode],
  ['AI SDK UI messages', '', ui],
  ['AI SDK UI messages', 'of version 4', oldUi],
  [
    'AI SDK model messages',
    '',
    modelOf('input', ({ told, failed }) => ({ output: { type: failed ? 'error-text' : 'text', value: told } })),
  ],
  ['AI SDK model messages', 'of version 4', modelOf('args', ({ told, failed }) => ({ result: told, isError: failed }))],
  ['LangChain messages', 'flat', langChainOf((type, _name, fields) => ({ type, ...fields }))],
  ['LangChain messages', 'stored', langChainOf((type, _name, data) => ({ type, data }))],
  [
    'LangChain messages',
    'as constructors',
    langChainOf((_type, name, kwargs) => ({
      lc: 1,
      type: 'constructor',
      id: ['langchain_core', 'messages', `${name}Message`],
      kwargs,
    })),
  ],
  ['OpenTelemetry GenAI messages', '', openTelemetry],
] as const;
