import { UsageError } from '../../basics/errors.js';
import type { UnknownWrite } from '../../format/operations.js';
import type { Unreadable } from '../../history/unreadable.js';
import { dateOf, html } from '../../trace/html.js';
import { count } from '../../trace/wording.js';
import { type Page, VIEWS, type Visit, within } from './layout.js';
import { list, type Recent, withRecent } from './list.js';
import type { Sent } from './sent-answers.js';
import { findingText } from './write-page.js';

export async function unknownsPage(visit: Visit): Promise<Page> {
  const unreadable: Unreadable[] = [];
  const all = await visit.agents.unknowns({ onUnreadable: (each) => unreadable.push(each) });
  const summary =
    all.length === 0 ? 'Nothing needs checking.' : `${count(all.length, 'write')} began and gave no answer.`;
  const row = ({ id, at }: UnknownWrite) => ({ link: within(visit, { write: id }), badge: dateOf(at) });
  const listed = list(visit, { all, unreadable, summary, timeOf: ({ at }) => at, row });
  const recent = visit.sent.recent(visit, 'unknowns').map((sent) => recentFinding(visit, sent));
  return { title: VIEWS.unknowns, content: html`<h1>${VIEWS.unknowns}</h1>${withRecent(listed, recent)}` };
}

function recentFinding(visit: Visit, sent: Sent): Recent {
  const { id, title, state } = sent;
  const about = { link: within(visit, { write: id }), title };
  if (state === 'taken') return { ...about, tone: 'plain', text: findingText(sent) };
  return state !== 'pending' && state.error instanceof UsageError
    ? { ...about, tone: 'bad', text: 'Your finding was not recorded.' }
    : { ...about, tone: 'open', text: 'Your finding is not confirmed.' };
}
