// A provider seldom says what it objects to in a request, and each has its own words for "too long". So a run tries
// requests that lack one thing each, from the smallest loss to the largest, and goes by the first that is taken.

import { byteLength } from '../../format/limits.js';
import type { Message } from '../../format/messages.js';
import type { Omission, Probe } from '../../format/remedies.js';
import { statusOf } from '../calls/call.js';
import * as notices from '../notices.js';
import { type RunRecord, transcriptInUse } from '../record/record.js';
import { workingScope } from '../scopes/scope.js';

/** Each cut leaves this share of the one before, down to the shortest. */
const CUT = { share: 1 / 3, shortestBytes: 500 };
/** So many of the newest messages are each tried alone, before all are set aside together. */
const SINGLES = 8;

/**
 * What the provider has yet to take, among the first `count` sections: the last reply, and all after it. `keep` is set
 * if there are older turns. `unanswered` are the positions of the user's messages that may be set aside.
 */
export function newestPart(record: RunRecord, count = Infinity) {
  const { messages, sections: all } = transcriptInUse(record);
  const sections = all.slice(0, count);
  const lastReply = sections.findLastIndex(({ kind }) => kind !== 'prompt');
  const latest = sections.findLast(({ kind }) => kind === 'prompt');
  const older = sections.slice(0, Math.max(0, lastReply));
  const prompt = older.find((section) => section === latest)?.message;
  const from = sections[lastReply]?.message ?? 1;
  const keep = older.some((section) => section !== latest) ? { prompt, from } : undefined;
  const prompts = sections.filter(({ kind }) => kind === 'prompt').map(({ message }) => message);
  const positions = [...messages.slice(0, all[count]?.message).keys()].slice(keep ? from : 1);
  // Without its message, a task or a run that is no conversation has nothing to do.
  const mayLoseMessage = workingScope(record) === 'exchange';
  return {
    keep,
    replyAt: lastReply < 0 ? 0 : from,
    others: positions.filter((at) => !prompts.includes(at)),
    unanswered: mayLoseMessage ? prompts.filter((at) => at >= from) : [],
  };
}

/** Sets a message aside. The note for a result says how its call went, so that the model does not repeat a write. */
export function setAside(record: RunRecord, at: number): Omission {
  const { messages, sections } = transcriptInUse(record);
  const section = sections.findLast(({ message }) => message <= at);
  const role = messages[at]?.role;
  const call = role === 'tool' && section && record.calls[section.calls + at - section.message - 1];
  const what = role === 'assistant' ? 'reply' : section?.message === at ? 'message' : 'notice';
  return { at, part: 'all', note: call ? notices.resultSetAside(statusOf(call)) : notices.setAside(what) };
}

/** A request that is known to be too long is only made smaller. None are given if there is nothing to leave out. */
export function probesOf(record: RunRecord, isTooLong: boolean): Probe[] {
  const { messages } = transcriptInUse(record);
  const { keep, others, unanswered } = newestPart(record);
  const omit = (omissions: Omission[], kept = keep): Probe[] =>
    omissions.length > 0 ? [{ remedy: { kind: 'omit', omissions }, keep: kept }] : [];
  const files = (isWanted: (at: number, url: string) => boolean) =>
    messages.flatMap((message, at): Omission[] =>
      message.role === 'user' && message.attachments?.some(({ url }) => isWanted(at, url))
        ? [{ at, part: 'files' }]
        : [],
    );
  const isOld = (at: number) => at < (keep?.from ?? 0) && at !== keep?.prompt;
  // A link can expire long after the provider first took it.
  const oldLinks = files((at, url) => isOld(at) && !url.startsWith('data:'));
  const links = files((_at, url) => !url.startsWith('data:'));
  const aside = (positions: number[]) => omit(positions.map((at) => setAside(record, at)));
  const singles = (positions: number[]) =>
    positions
      .toReversed()
      .slice(0, SINGLES)
      .flatMap((at) => aside([at]));

  const all = [
    ...(isTooLong ? [] : omit(oldLinks).map(({ remedy }) => ({ remedy }))),
    ...(keep ? [{ remedy: { kind: 'summarise' }, keep } as const] : []),
    ...[links, files(() => true)].flatMap((some) => {
      const sent = some.filter(({ at }) => !isOld(at));
      return [...sent.slice(0, SINGLES).flatMap((one) => omit([one])), ...omit(sent)];
    }),
    ...cutsOf(messages, others).flatMap((cuts) => omit(cuts)),
    ...(isTooLong ? [] : singles(others)),
    ...singles(unanswered),
    ...(isTooLong ? aside(unanswered) : [...aside(others), ...aside([...others, ...unanswered])]),
  ];
  const distinct = [...new Map(all.map((probe) => [JSON.stringify(probe), probe])).values()];
  // A refusal may not come twice, as when a provider could not fetch a file in time.
  return isTooLong || distinct.length === 0 ? distinct : [{ remedy: { kind: 'repeat' } }, ...distinct];
}

function longestText(message: Message | undefined): number {
  const calls = message?.role === 'assistant' ? (message.tool_calls ?? []) : [];
  return Math.max(...[message?.content ?? '', ...calls.map((call) => call.function.arguments)].map(byteLength));
}

/** Ever shorter cuts of the messages at these positions. */
function cutsOf(messages: readonly Message[], positions: readonly number[]): Omission[][] {
  const sizes = positions.map((at) => ({ at, bytes: longestText(messages[at]) }));
  const cuts: Omission[][] = [];
  for (let most = Math.max(0, ...sizes.map(({ bytes }) => bytes)) * CUT.share; most >= CUT.shortestBytes; ) {
    const keepBytes = Math.floor(most);
    cuts.push(sizes.filter(({ bytes }) => bytes > keepBytes).map(({ at }) => ({ at, part: 'end', keepBytes })));
    most *= CUT.share;
  }
  return cuts;
}
