import { type Html, html } from '../../trace/html.js';
import type { Trace } from '../../trace/types.js';
import { count } from '../../trace/wording.js';
import { terms } from './values.js';

export type Said = [who: 'User' | 'Agent', text: string];

const LATEST_MESSAGES = 4;

/** What the user and the agent said, as the hooks left it. A sub-agent speaks to no user. */
function saidInTrace({ messages, turns, missing }: Trace): Said[] {
  // A chat may begin with messages from elsewhere, which stand between the instructions and the first turn's message.
  const said = messages
    .slice(1, missing ? 0 : (turns[0]?.model.context ?? 0) - 1)
    .map(({ role, content }): Said => [role === 'user' ? 'User' : 'Agent', content ?? '']);
  for (const turn of turns) {
    const reply = turn.accepted && turn.delegation === undefined && messages[turn.model.replyAt ?? -1]?.content;
    if (turn.said !== null) said.push(['User', turn.said]);
    if (reply) said.push(['Agent', reply]);
  }
  return said;
}

/** An approval vouches for having seen `lastMessage`, so it is shown even if no turn has followed it yet. */
export function saidIn(trace: Trace | undefined, lastMessage: string | undefined): Said[] {
  const said = trace ? saidInTrace(trace) : [];
  return !lastMessage || lastOfUser(said).startsWith(lastMessage) ? said : [...said, ['User', lastMessage]];
}

export const lastOfUser = (said: readonly Said[]): string => said.findLast(([who]) => who === 'User')?.[1] ?? '';

/** The user's last message is never folded away, however much the agent has said since. */
export function conversation(said: readonly Said[]): Html {
  const lastUser = said.findLastIndex(([who]) => who === 'User');
  const from = Math.max(0, Math.min(lastUser, said.length - LATEST_MESSAGES));
  return html`${from > 0 && html`<details><summary>${count(from, 'earlier message')}</summary>${terms(said.slice(0, from))}</details>`}${terms(said.slice(from))}`;
}
