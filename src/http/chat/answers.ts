// The user's yes or no to a request for approval, and the stream of what comes of it.
import { UsageError } from '../../basics/errors.js';
import type { AgentClient } from '../../client/agent-client.js';
import type { Exchange } from './exchange.js';
import type { ChatAnswer } from './messages.js';
import type { ChatReader } from './readers.js';
import { Refusal } from './refusal.js';
import { listen, readOn } from './replies.js';
import type { ReplyStream } from './reply-stream.js';
import type { ShownRequest } from './shown-calls.js';

const TOO_LATE = 'That request no longer waits, so your answer changed nothing.';

interface Answered {
  reader: ChatReader;
  requests: ShownRequest[];
  /** The reply that made the calls, and how many parts it had before the answers. */
  own: Exchange;
  partsBefore: number;
}

/** An id is looked up among this chat's requests, so one of another run reaches nothing. */
function requestFor(reader: ChatReader | undefined, { id, approved }: ChatAnswer): ShownRequest {
  const request = reader?.view.calls.requests.get(id);
  if (!request) throw new Refusal(404, 'This chat has no such request.');
  // The run checks this too, but not in a chat that was stored without its user.
  if (approved && !request.isForUser) throw new Refusal(403, 'This request is not yours to approve.');
  return request;
}

/** Resolves once the run has the answers. One that is sent twice changes nothing, and is no error. */
export async function giveAnswers(
  { agents, user }: { agents: AgentClient; user: string },
  reader: ChatReader | undefined,
  answers: readonly ChatAnswer[],
): Promise<Answered> {
  const requests = answers.map((answer) => requestFor(reader, answer));
  const own = requests[0]?.own;
  if (!reader || !own) throw new Refusal(400, 'The request holds no answer.');
  const partsBefore = own.parts.length;
  let isTooLate = false;
  for (const { id, approved } of answers) {
    try {
      await (approved ? agents.approve(id, { by: user }) : agents.deny(id, { by: user }));
    } catch (error) {
      if (!(error instanceof UsageError && error.code === 'closed')) throw error;
      const { state } = await agents.request(id);
      isTooLate ||= state !== 'waiting' && approved !== (state === 'approved');
    }
  }
  if (isTooLate) throw new Refusal(409, TOO_LATE);
  return { reader, requests, own, partsBefore };
}

/**
 * `useChat` adds what it is sent to the reply that held the requests. So this brings that reply's calls up to date,
 * and goes on with what the model says of them, even where history has that in a later reply.
 */
export async function goOn(agents: AgentClient, id: string, answered: Answered, stream: ReplyStream): Promise<void> {
  const { reader, requests, own, partsBefore } = answered;
  reader.watchUntil(stream.signal);
  stream.writer.goOnFrom(own, partsBefore);
  function write(): void {
    if (!reader.view.isClosed && requests.some(({ reply }) => !reply)) return;
    const replies = reader.view.exchanges.filter(
      (each) => each === own || requests.some(({ reply }) => reply === each),
    );
    const present = replies.find(({ ending }) => !ending) ?? replies.at(-1) ?? own;
    for (const over of replies.slice(0, replies.indexOf(present))) stream.add(over);
    stream.write(present);
  }
  await listen(agents, id, stream, write);
  await readOn(reader, stream, write);
}
