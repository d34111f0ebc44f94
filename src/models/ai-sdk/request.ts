import { type ContentMapper, userContent } from '../attachments.js';
import type { RequestContent } from '../model.js';
import { type Piece, piecesOf, withPortableIds } from '../native.js';

/** The part of the AI SDK's `LanguageModelV3` and `LanguageModelV4` that is used, so that nobody needs its types. */
export interface AiSdkLanguageModel {
  readonly specificationVersion: 'v3' | 'v4';
  readonly provider: string;
  readonly modelId: string;
  readonly supportedUrls: PromiseLike<Record<string, RegExp[]>> | Record<string, RegExp[]>;
  doGenerate(options: never): PromiseLike<unknown>;
  doStream?(options: never): PromiseLike<unknown>;
}

/** Each provider reads only its own key. */
const CACHE_POINT = {
  anthropic: { cacheControl: { type: 'ephemeral' } },
  bedrock: { cachePoint: { type: 'default' } },
};

type SdkMessage = { role: string; content: string | object[]; providerOptions?: object };

/** The `prompt` and `tools` of a call to `doGenerate` or `doStream`. */
export async function callOptionsOf(
  model: AiSdkLanguageModel,
  transcript: RequestContent,
  origin: string,
  cache = false,
) {
  const content = contentMapper(model, await model.supportedUrls);
  const messages = withPortableIds(transcript.messages, ({ native }) => native?.origin !== origin);
  const toolOf = new Map<string, string>();
  const prompt: SdkMessage[] = [];
  for (const [index, message] of messages.entries()) {
    const { role } = message;
    if (role === 'system' && message.content) prompt.push({ role, content: message.content });
    if (role === 'user') prompt.push({ role, content: userContent(message, messages[index + 1], content) });
    if (role === 'assistant') {
      for (const call of message.tool_calls ?? []) toolOf.set(call.id, call.function.name);
      const parts = piecesOf(message, origin).flatMap(partOf);
      if (parts.length > 0) prompt.push({ role, content: parts });
    }
    if (role === 'tool') {
      const { tool_call_id: toolCallId, content: value } = message;
      const result = {
        type: 'tool-result',
        toolCallId,
        toolName: toolOf.get(toolCallId),
        output: { type: 'text', value },
      };
      // Gemini wants the results of one reply's calls in one message.
      const last = prompt.at(-1);
      if (last?.role === 'tool' && Array.isArray(last.content)) last.content.push(result);
      else prompt.push({ role, content: [result] });
    }
  }
  // The first point is shared by every run of the agent, and the last by this run's next turn.
  for (const message of cache ? [prompt[0], prompt.at(-1)] : []) if (message) message.providerOptions = CACHE_POINT;

  const tools = transcript.tools.map(({ function: { name, description, parameters } }) => ({
    type: 'function',
    name,
    description,
    inputSchema: parameters,
  }));
  return { prompt, ...(tools.length > 0 && { tools, toolChoice: { type: 'auto' } }) };
}

function partOf(piece: Piece): object[] {
  if (piece.type === 'call') {
    const { id, function: called } = piece.call;
    return [
      { type: 'tool-call', toolCallId: id, toolName: called.name, input: JSON.parse(called.arguments), ...piece.data },
    ];
  }
  if (piece.type !== 'text') return [piece.data];
  // A text's metadata can be a reference to the provider's own copy of it, which a hook has not masked.
  const data = piece.replaced ? undefined : piece.data;
  return piece.text || data?.providerOptions ? [{ type: 'text', text: piece.text, ...data }] : [];
}

/** The AI SDK itself would download a URL that the provider cannot fetch. Here that is an error. */
function contentMapper(model: AiSdkLanguageModel, supportedUrls: Record<string, RegExp[]> = {}): ContentMapper<object> {
  const canFetch = (mediaType: string, url: string) =>
    URL.canParse(url) &&
    Object.entries(supportedUrls).some(
      ([types, patterns]) =>
        mediaType.startsWith(types.toLowerCase().replace(/\*.*/, '')) &&
        patterns.some((pattern) => url.toLowerCase().search(pattern) >= 0),
    );
  return {
    protocol: model.provider,
    takes: 'It does not fetch that URL, and the worker never does. Give the file as a data URL.',
    text: (text) => ({ type: 'text', text }),
    file({ mediaType, url, base64 }) {
      if (base64 === undefined && !canFetch(mediaType, url)) return undefined;
      const tagged = base64 === undefined ? { type: 'url', url: new URL(url) } : { type: 'data', data: base64 };
      return { type: 'file', mediaType, data: model.specificationVersion === 'v4' ? tagged : (base64 ?? tagged.url) };
    },
  };
}
