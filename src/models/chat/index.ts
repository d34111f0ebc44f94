import type { OpenAI } from 'openai';
import { isOpenAiOrAzure } from '../openai/endpoint.js';
import type { Protocol } from '../openai/protocol.js';
import { chatBody } from './request.js';
import { readChat } from './response.js';
import { ChatAssembly } from './stream.js';

export const chat: Protocol = {
  ownFields: ['messages', 'tools', 'model', 'stream'],
  // OpenAI's reasoning models refuse the older name, and some other servers ignore the newer one.
  params: (endpoint, maxTokens) =>
    maxTokens ? { [isOpenAiOrAzure(endpoint) ? 'max_completion_tokens' : 'max_tokens']: maxTokens } : {},
  streamParams: { stream_options: { include_usage: true } },
  body: chatBody,
  // For a stream, `create` in version 7 fills in a missing finish reason, whose absence `ChatAssembly` has to see.
  send: (client, body, options) =>
    'stream' in body && body.stream
      ? client.post('/chat/completions', { ...options, body, stream: true })
      : client.chat.completions.create(body as OpenAI.ChatCompletionCreateParamsNonStreaming, options),
  assembly: () => new ChatAssembly(),
  read: readChat,
};
