import type { OpenAI } from 'openai';
import type { JsonObject } from '../../basics/json.js';
import type { AssistantMessage, Message } from '../../format/messages.js';
import { type ContentMapper, userContent } from '../attachments.js';
import type { RequestContent } from '../model.js';
import { withPortableIds } from '../native.js';
import type { Target } from '../openai/protocol.js';

const AUDIO_FORMATS = new Map<string, 'wav' | 'mp3'>([
  ['audio/wav', 'wav'],
  ['audio/x-wav', 'wav'],
  ['audio/mpeg', 'mp3'],
  ['audio/mp3', 'mp3'],
]);

const CONTENT: ContentMapper<OpenAI.ChatCompletionContentPart> = {
  protocol: 'Chat Completions',
  takes: 'It takes images, and PDF, WAV and MP3 files as data URLs. --api responses takes other documents too.',
  text: (text) => ({ type: 'text', text }),
  file({ mediaType, url, base64 }) {
    if (mediaType.startsWith('image/')) return { type: 'image_url', image_url: { url } };
    if (base64 === undefined) return undefined;
    if (mediaType === 'application/pdf') return { type: 'file', file: { filename: 'attachment.pdf', file_data: url } };
    const format = AUDIO_FORMATS.get(mediaType);
    return format && { type: 'input_audio', input_audio: { data: base64, format } };
  },
};

/** Google's documented stand-in for the signature of a call that Gemini did not make. */
const UNSIGNED = { extra_content: { google: { thought_signature: 'skip_thought_signature_validator' } } };

export function chatBody(params: JsonObject, { messages, tools }: RequestContent, target: Target): object {
  // A message with no origin is from a script, a custom model or a history of release 0.1, and is sent as it stands.
  const isForeign = ({ native }: AssistantMessage) => native !== undefined && native.origin !== target.origin;
  const fromElsewhere = foreignMapper(messages, target);
  const sent = withPortableIds(messages, isForeign).map((message, index) => {
    if (message.role === 'user' && message.attachments) {
      const { content, attachments } = message;
      return {
        role: 'user',
        content: attachments.length > 0 ? userContent(message, messages[index + 1], CONTENT) : content,
      };
    }
    if (message.role !== 'assistant') return message;
    const { native: _native, ...own } = message;
    return isForeign(message) ? fromElsewhere(message) : own;
  });
  return { messages: sent, ...params, ...(tools.length > 0 && { tools }) };
}

/**
 * Another model's message loses its reasoning and signatures. DeepSeek and Gemini refuse calls that lack theirs, so
 * they get placeholders. They are known by their host or, behind a gateway, by their own earlier replies.
 */
function foreignMapper(messages: readonly Message[], { origin, url }: Target): (message: AssistantMessage) => object {
  const { hostname } = new URL(url);
  const own = messages
    .filter((message) => message.role === 'assistant')
    .filter(({ native }) => native?.origin === origin);
  const wantsReasoning = hostname === 'api.deepseek.com' || own.some((message) => 'reasoning_content' in message);
  const wantsSignature =
    hostname.endsWith('.googleapis.com') ||
    own.some(({ tool_calls }) => tool_calls?.some((call) => 'extra_content' in call));

  return ({ role, content, tool_calls }) => ({
    role,
    content,
    ...(tool_calls && {
      tool_calls: tool_calls.map(({ id, type, function: called }) => ({
        ...{ id, type, function: called },
        ...(wantsSignature && UNSIGNED),
      })),
    }),
    ...(wantsReasoning && { reasoning_content: '' }),
  });
}
