import { messageOf } from '../../basics/errors.js';
import { whyForbidden } from '../../core/calls/authority.js';
import type { ApprovalRequest } from '../../format/terms.js';
import type { Unreadable } from '../../history/unreadable.js';
import { html } from '../../trace/html.js';
import { count, joined } from '../../trace/wording.js';
import { type Page, VIEWS, type Visit, within } from './layout.js';
import { list, type Recent, withRecent } from './list.js';
import { pausesNotice } from './pauses-page.js';
import { isRecorded, needsOf, outcomeOf, pendingText, refusalText } from './request-wording.js';
import type { Sent } from './sent-answers.js';
import { timeLeft } from './values.js';

export async function approvalsPage(visit: Visit): Promise<Page> {
  const { agents, name, roles, sent } = visit;
  const unreadable: Unreadable[] = [];
  const [all, pauses, recent] = await Promise.all([
    agents.approvals({ onUnreadable: (each) => unreadable.push(each) }),
    agents.pauses(),
    Promise.all(sent.recent(visit, 'approvals').map((each) => recentAnswer(visit, each))),
  ]);
  const pending = new Set(sent.pending().map(({ id }) => id));
  const row = (request: ApprovalRequest) => ({
    link: within(visit, { request: request.id }),
    badge: timeLeft(request.deadline),
    note: joined(
      pending.has(request.id) && 'An answer is pending',
      needsOf(request),
      whyForbidden(request, { by: name, roles }, 'approve') && 'You cannot approve it',
    ),
  });
  const summary =
    all.length === 0 ? 'Nothing is waiting for approval.' : `${count(all.length, 'call')} waiting, most urgent first.`;
  const listed = list(visit, { all, unreadable, summary, timeOf: ({ deadline }) => deadline, row });
  const content = html`${pausesNotice(pauses)}<h1>${VIEWS.approvals}</h1>${withRecent(listed, recent)}`;
  return { title: VIEWS.approvals, content };
}

/** What became of the call is read from its run each time, since a rule may have vetoed it after the answer. */
async function recentAnswer(visit: Visit, sent: Sent): Promise<Recent> {
  const about = { link: within(visit, { request: sent.id, sent: 'earlier' }), title: sent.title };
  if (sent.state === 'pending') return { ...about, tone: 'open', text: pendingText(sent, true) };
  const state = await visit.agents.request(sent.id).catch(messageOf);
  if (typeof state === 'string') return { ...about, tone: 'plain', text: `It could not be read: ${state}` };
  const outcome = outcomeOf(state);
  if (sent.state === 'taken' || isRecorded(state, sent.by, sent.form)) return { ...about, ...outcome };
  return { ...about, tone: 'bad', text: `${refusalText(sent.form, sent.state.error)} ${outcome.text}` };
}
