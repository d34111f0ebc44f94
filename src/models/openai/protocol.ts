import type { APIPromise, OpenAI } from 'openai';
import type { JsonObject } from '../../basics/json.js';
import type { Assembly } from '../assembly.js';
import type { ProviderReply } from '../conclude.js';
import type { RequestContent } from '../model.js';
import type { Endpoint } from './endpoint.js';

/** The model that a request is for. A trace has both fields, so it can build the same body again. */
export interface Target {
  origin: string;
  url: string;
}

/** One of the APIs that the `openai` package speaks. */
export interface Protocol {
  /** The fields of a request that a user's extra body may not set. */
  ownFields: readonly string[];
  /** The fields that every request has, given the user's limit on a reply's tokens. */
  params(endpoint: Endpoint, maxTokens: number | undefined): JsonObject;
  /** What a request for a stream has besides `stream`. */
  streamParams: JsonObject;
  /** A pure function of its arguments. Changing its output breaks the rebuilding of requests in stored traces. */
  body(params: JsonObject, transcript: RequestContent, target: Target): object;
  send(client: OpenAI, body: object, options: OpenAI.RequestOptions): APIPromise<unknown>;
  assembly(): Assembly;
  /** Undefined if the response holds no reply. */
  read(response: JsonObject, params: JsonObject): ProviderReply | undefined;
}
