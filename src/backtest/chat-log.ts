// Reads the lines of a `.jsonl` chat log, without holding the file in memory.
import { createReadStream } from 'node:fs';
import type { Agent } from '../api/define-agent.js';
import { messageOf, UsageError } from '../basics/errors.js';
import { recordingOfChat } from './chat-recording.js';
import type { Recording } from './recording.js';

const LINE_FEED = 0x0a;
const utf8 = new TextDecoder('utf-8', { fatal: true });

/** One recording for each line that is not blank. A log has no clock, so everything in it happens at `now`. */
export async function* readChatLog(agent: Agent, file: string, now: number): AsyncGenerator<Recording> {
  let number = 0;
  let isEmpty = true;
  for await (const bytes of linesOf(file)) {
    number++;
    let recording: Recording;
    try {
      const line = parseLine(bytes);
      if (line === undefined) continue;
      recording = recordingOfChat(agent, line, `line ${number}`, now);
    } catch (error) {
      throw new UsageError(`${file}, line ${number}: ${messageOf(error)}`);
    }
    isEmpty = false;
    yield recording;
  }
  if (isEmpty) throw new UsageError(`${file} holds no conversation.`);
}

function parseLine(bytes: Buffer): unknown {
  try {
    const text = utf8.decode(bytes).trim();
    return text ? JSON.parse(text) : undefined;
  } catch (error) {
    if (!(error instanceof SyntaxError))
      throw new UsageError('It is not text in UTF-8. Save it again in that encoding.');
    throw new UsageError(`It is not JSON (${error.message}). Each line must hold one whole conversation.`);
  }
}

/** `node:readline` is not used, because it also ends a line at U+2028, which a JSON string may hold. */
async function* linesOf(file: string): AsyncGenerator<Buffer> {
  let begun: Buffer[] = [];
  try {
    for await (const chunk of createReadStream(file)) {
      let rest: Buffer = chunk;
      for (let end = rest.indexOf(LINE_FEED); end >= 0; end = rest.indexOf(LINE_FEED)) {
        yield Buffer.concat([...begun, rest.subarray(0, end)]);
        begun = [];
        rest = rest.subarray(end + 1);
      }
      begun.push(rest);
    }
  } catch (error) {
    throw new UsageError(`Cannot read ${file}: ${messageOf(error)}`);
  }
  yield Buffer.concat(begun);
}
