import ms from 'ms';
import { messageOf } from '../../basics/errors.js';
import type { RunSummary } from '../../client/listing.js';
import type { ApprovalRequest } from '../../format/terms.js';
import type { Unreadable } from '../../history/unreadable.js';
import { dateOf, type Html, html } from '../../trace/html.js';
import { plain } from '../../trace/terminal.js';
import type { Trace } from '../../trace/types.js';
import { count } from '../../trace/wording.js';
import { argsFields } from './args-form.js';
import { form, type Listing, paged, runLinks, terms, type Visit, values } from './layout.js';

type Waiting = RunSummary & { waiting: ApprovalRequest };

const LATEST_MESSAGES = 4;

/** The list of runs holds each request. A history is read only for a large one, and for the runs on this page. */
export async function approvalsPage(visit: Visit): Promise<Listing> {
  const all: Waiting[] = [];
  const unreadable: Unreadable[] = [];
  for await (const { waiting, ...run } of visit.agents.runs({ waiting: true })) {
    if (waiting) all.push({ ...run, waiting });
    if (run.unreadable !== undefined) unreadable.push({ id: run.id, reason: run.unreadable });
  }
  all.sort((a, b) => Date.parse(a.waiting.deadline) - Date.parse(b.waiting.deadline));
  const { items, pager } = paged(visit, all);
  const cards = (await Promise.all(items.map((run) => cardIfWaiting(visit, run)))).filter((card) => card !== null);
  const total = all.length - (items.length - cards.length);
  const summary =
    total === 0 ? 'Nothing is waiting for approval.' : `${count(total, 'call')} waiting, most urgent first.`;
  return {
    content: html`<p class="soft">${summary}</p>${cards}${pager}`,
    agents: all.map(({ agent }) => agent),
    unreadable,
  };
}

/** Temporal's list can lag, so the run's history decides whether the request is still open. */
async function cardIfWaiting(visit: Visit, run: Waiting): Promise<Html | null> {
  const trace = await visit.agents.trace(run.id, run.runId).catch(messageOf);
  if (typeof trace === 'string') return card(visit, run, html`<p>It could not be read: ${trace}</p>`);
  const isOpen = trace.turns
    .flatMap(({ calls }) => calls)
    .some(
      ({ status, approvals }) =>
        status === 'waiting' && approvals.at(-1)?.deadline === Date.parse(run.waiting.deadline),
    );
  return isOpen ? card(visit, run, conversation(trace), trace) : null;
}

/** What the user and the agent said, as the hooks left it. A sub-agent speaks to no user. */
function conversation({ messages, turns, missing }: Trace): Html {
  // A chat may begin with messages from elsewhere, which stand between the instructions and the first turn's message.
  const said = messages
    .slice(1, missing ? 0 : (turns[0]?.model.context ?? 0) - 1)
    .map(({ role, content }): [string, string] => [role === 'user' ? 'User' : 'Agent', content ?? '']);
  for (const turn of turns) {
    const reply = turn.accepted && turn.delegation === undefined && messages[turn.model.replyAt ?? -1]?.content;
    if (turn.said !== null) said.push(['User', turn.said]);
    if (reply) said.push(['Agent', reply]);
  }
  const earlier = said.slice(0, -LATEST_MESSAGES);
  return html`${missing && html`<p class="soft">Its start is past its retention.</p>`}${earlier.length > 0 && html`<details><summary>${count(earlier.length, 'earlier message')}</summary>${terms(earlier)}</details>`}${terms(said.slice(-LATEST_MESSAGES))}`;
}

function card(visit: Visit, { agent, waiting }: Waiting, said: Html, trace?: Trace): Html {
  const { id, run, tool, args, rule, reason, deadline, context = trace?.context ?? null } = waiting;
  const left = Date.parse(deadline) - Date.now();
  const draft = (action: string) =>
    visit.draft?.get('id') === id && visit.draft.get('action') === action ? visit.draft : undefined;
  const schema = trace?.tools.find((declared) => declared.function.name === tool)?.function.parameters;
  const edit = html`${argsFields(args, schema, draft('edit'))}<button class="go">Approve with these changes</button>`;
  const deny = html`<label>Reason <span class="soft">The agent reads it.</span>
<input name="reason" value="${draft('deny')?.get('reason')}"></label><button class="stop">Deny this call</button>`;
  return html`<article class="card" aria-label="${tool} in ${run}">
<div class="line"><h2>${agent} asks to run ${tool}</h2>
<time class="badge" title="Due by ${dateOf(deadline)}">${left > 0 ? `${ms(Math.max(left, 1000), { long: true })} left` : 'Out of time'}</time></div>
<p>${plain(reason)} <span class="soft">(rule: ${rule})</span></p>
<div class="columns"><div><h3>Arguments</h3>${values(args)}${context !== null && html`<h3>Context</h3>${values(context)}`}</div>
<div class="conversation"><h3>Conversation</h3>${said}</div></div>
<div class="answers">${form(visit, { action: 'approve', id }, html`<button class="go">Approve</button>`)}
<details ${draft('edit') && 'open'}><summary>Edit</summary>${form(visit, { action: 'edit', id, args: JSON.stringify(args) }, edit)}</details>
<details ${draft('deny') && 'open'}><summary>Deny</summary>${form(visit, { action: 'deny', id }, deny)}</details></div>
${runLinks(visit, run)}</article>`;
}
