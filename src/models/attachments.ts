// A URL is only ever passed on to the provider. Nothing here fetches one.
import { head } from '../format/limits.js';
import type { Attachment, Message } from '../format/messages.js';
import { ModelFailure } from './model.js';

export interface AttachedFile {
  /** In lower case, and without parameters. */
  mediaType: string;
  url: string;
  /** The content of a data URL. */
  base64: string | undefined;
}

export interface ContentMapper<Part> {
  /** The start of the error's sentence, such as "Chat Completions". */
  protocol: string;
  /** The end of it, which says what the protocol does take. */
  takes: string;
  text(text: string): Part;
  /** Undefined for a file that the protocol cannot take. */
  file(file: AttachedFile): Part | undefined;
}

function fileOf({ url, mediaType: given }: Attachment): AttachedFile {
  const mediaType = given.replace(/;.*/s, '').trim().toLowerCase();
  const [start, encoded] = /^data:[^,]*?(;base64)?,/i.exec(url) ?? [];
  if (!start) return { mediaType, url, base64: undefined };
  const bytes = Buffer.from(url.slice(start.length))
    .toString('latin1')
    .replace(/%([\da-f]{2})/gi, (_, hex: string) => String.fromCharCode(Number.parseInt(hex, 16)));
  const base64 = encoded ? bytes : btoa(bytes);
  return { mediaType, url: `data:${mediaType};base64,${base64}`, base64 };
}

/**
 * The parts of a user's message. A file that the protocol cannot take is an error. The message stays in the
 * transcript after that error, so once the user has written again, the model gets a notice in the file's place.
 */
export function userContent<Part>(
  { content, attachments = [] }: Extract<Message, { role: 'user' }>,
  next: Message | undefined,
  mapper: ContentMapper<Part>,
): Part[] {
  const files = attachments.map(fileOf).map((file) => {
    const part = mapper.file(file);
    if (part) return part;
    const what = `an attachment of type ${head(file.mediaType, 100)} given ${file.base64 === undefined ? 'by URL' : 'as data'}`;
    if (next?.role === 'user') return mapper.text(`[The user sent ${what}, which you cannot read.]`);
    throw new ModelFailure(`${mapper.protocol} cannot take ${what}. ${mapper.takes}`, { attempts: 1, refused: true });
  });
  return content || files.length === 0 ? [mapper.text(content), ...files] : files;
}
