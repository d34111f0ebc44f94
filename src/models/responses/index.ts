import type { OpenAI } from 'openai';
import type { Protocol } from '../openai/protocol.js';
import { responsesBody } from './request.js';
import { readResponses } from './response.js';
import { ResponsesAssembly } from './stream.js';

/** History is the only store, so the provider keeps nothing, and hands its reasoning back encrypted. */
export const responses: Protocol = {
  ownFields: ['input', 'tools', 'model', 'stream', 'store', 'background', 'previous_response_id', 'conversation'],
  params: (_endpoint, maxTokens) => ({
    ...(maxTokens && { max_output_tokens: maxTokens }),
    store: false,
    include: ['reasoning.encrypted_content'],
  }),
  streamParams: {},
  body: responsesBody,
  send: (client, body, options) => client.responses.create(body as OpenAI.Responses.ResponseCreateParams, options),
  assembly: () => new ResponsesAssembly(),
  read: readResponses,
};
