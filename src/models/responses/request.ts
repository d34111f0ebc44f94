import type { OpenAI } from 'openai';
import type { JsonObject } from '../../basics/json.js';
import { type ContentMapper, userContent } from '../attachments.js';
import type { RequestContent } from '../model.js';
import { type Piece, piecesOf, withPortableIds } from '../native.js';
import type { Target } from '../openai/protocol.js';

/** The API tells a file's type by the extension of its name. */
const EXTENSIONS = new Map([
  ['application/pdf', 'pdf'],
  ['application/json', 'json'],
  ['text/plain', 'txt'],
  ['text/markdown', 'md'],
  ['text/html', 'html'],
  ['text/csv', 'csv'],
  ['application/vnd.openxmlformats-officedocument.wordprocessingml.document', 'docx'],
  ['application/vnd.openxmlformats-officedocument.spreadsheetml.sheet', 'xlsx'],
  ['application/vnd.openxmlformats-officedocument.presentationml.presentation', 'pptx'],
]);

const CONTENT: ContentMapper<OpenAI.Responses.ResponseInputContent> = {
  protocol: 'The Responses API',
  takes: `It takes images, and files of these kinds: ${[...EXTENSIONS.values()].join(', ')}.`,
  text: (text) => ({ type: 'input_text', text }),
  file({ mediaType, url, base64 }) {
    if (mediaType.startsWith('image/')) return { type: 'input_image', image_url: url, detail: 'auto' };
    const extension = EXTENSIONS.get(mediaType);
    if (!extension) return undefined;
    if (base64 === undefined) return { type: 'input_file', file_url: url };
    return { type: 'input_file', filename: `attachment.${extension}`, file_data: url };
  },
};

export function responsesBody(params: JsonObject, { messages, tools }: RequestContent, { origin }: Target): object {
  const input = withPortableIds(messages, ({ native }) => native?.origin !== origin).flatMap(
    (message, index): object[] => {
      if (message.role === 'assistant') return piecesOf(message, origin).map(itemOf);
      const { role, content } = message;
      if (role === 'tool') return [{ type: 'function_call_output', call_id: message.tool_call_id, output: content }];
      const hasFiles = role === 'user' && message.attachments?.length;
      return [{ role, content: hasFiles ? userContent(message, messages[index + 1], CONTENT) : content }];
    },
  );
  // A tool is strict unless it says otherwise, and the model must then invent every optional argument.
  const declared = tools.map((tool) => ({ type: 'function', ...tool.function, strict: false }));
  return { input, ...params, ...(declared.length > 0 && { tools: declared }) };
}

function itemOf(piece: Piece): object {
  if (piece.type === 'call')
    return { type: 'function_call', ...piece.data, call_id: piece.call.id, ...piece.call.function };
  if (piece.type !== 'text') return piece.data;
  const content = [{ type: 'output_text', text: piece.text, annotations: [] }];
  return { type: 'message', role: 'assistant', ...piece.data, content };
}
