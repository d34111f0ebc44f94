import { readFileSync, statSync } from 'node:fs';
import { extname } from 'node:path';
import mime from 'mime';
import { messageOf, UsageError } from '../basics/errors.js';
import { LIMITS } from '../format/limits.js';
import type { Attachment } from '../format/messages.js';

/** A file travels in its message as base64, which takes four bytes for every three. */
const FILE_KB = (LIMITS.promptBytes * 3) / 4 / 1024;

/** Reads a value of `--attach`: a path or a URL, which may be followed by `;type=` and its media type. */
export function attachmentOf(given: string): Attachment {
  const [, source = given, stated] = /^(.*);type=([\w.+-]+\/[\w.+-]+)$/s.exec(given) ?? [];
  try {
    if (/^[a-z][a-z\d+.-]+:\/\//i.test(source)) {
      return { url: source, mediaType: stated ?? mediaTypeOf(new URL(source).pathname) };
    }
    const base64 = readSmallFile(source).toString('base64');
    const mediaType = stated ?? mediaTypeOf(source);
    return { url: `data:${mediaType};base64,${base64}`, mediaType };
  } catch (error) {
    throw new UsageError(`Cannot attach ${source}: ${messageOf(error)}.`);
  }
}

function mediaTypeOf(path: string): string {
  const type = mime.getType(extname(path));
  if (type && type !== 'application/octet-stream') return type;
  throw new Error("its name does not say what kind of file it is. Add its type, as in --attach 'scan;type=image/png'");
}

function readSmallFile(path: string): Buffer {
  const stats = statSync(path, { throwIfNoEntry: false });
  if (!stats) throw new Error('there is no such file');
  if (!stats.isFile()) throw new Error(stats.isDirectory() ? 'it is a folder' : 'it is not a regular file');
  if (stats.size === 0) throw new Error('it is empty');
  const size = Math.ceil(stats.size / 1024);
  if (size < FILE_KB) return readFileSync(path);
  throw new Error(
    `it is ${size} KB, and a message's files must stay under ${FILE_KB} KB. Make it smaller, or give a URL that the provider can fetch`,
  );
}
