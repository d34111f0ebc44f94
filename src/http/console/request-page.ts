// One request's own page. An answer leads back to it, so a second click can never meet another request's button.
import { messageOf, UsageError } from '../../basics/errors.js';
import type { RequestState } from '../../client/request-state.js';
import { isSamePerson, whyForbidden } from '../../core/calls/authority.js';
import type { ApprovalRequest } from '../../format/terms.js';
import { dateOf, type Html, html } from '../../trace/html.js';
import { plain } from '../../trace/terminal.js';
import type { Trace } from '../../trace/types.js';
import { argsFields } from './args-form.js';
import { conversation, lastOfUser, type Said, saidIn } from './conversation.js';
import { editProblems, problemText } from './edit-problems.js';
import { alert, backLink, form, notice, type Page, runLinks, type Visit, within } from './layout.js';
import { pausesNotice } from './pauses-page.js';
import { isRecorded, needsOf, outcomeOf, pendingText, refusalText } from './request-wording.js';
import { owner, timeLeft, titleOf, values } from './values.js';

/** A form that the run did not take. It is filled in again, so that what the person typed is not lost. */
export type Refused = { form: URLSearchParams; error: unknown };

/** Whatever an approval was refused for, the page that says so may hold a message that the person has not seen. */
const isStale = ({ message }: ApprovalRequest, refused: Refused | undefined) =>
  refused?.form.has('seen') && refused.form.get('seen') !== String(message);

export async function requestPage(visit: Visit, id: string, justRefused?: Refused): Promise<Page> {
  const { agents, name, sent } = visit;
  const state = await agents.request(id);
  const { request, answers, call } = state;
  const isWaiting = state.state === 'waiting';
  // The conversation is read after the request, so it has every message that an approval will say was seen.
  const trace = await agents.trace(request.run).catch(messageOf);
  const read = typeof trace === 'string' ? undefined : trace;
  const isUnsettled = isWaiting || call.status === 'pending';
  const pauses = read && isUnsettled ? await agents.pauses({ agent: read.agent }) : [];
  const said = saidIn(isWaiting ? read : undefined, request.lastMessage);

  const own = sent.last(visit, request.id);
  const refused = justRefused ?? refusedSince(visit, state);
  const pending = sent.pending().filter((each) => isWaiting && each.id === request.id);
  const isPending = own?.state === 'pending';
  const title = titleOf(request);
  const { tone, text } = outcomeOf(state);
  const further = call.next && html` <a href="${within(visit, { request: call.next })}">Open the further request</a>`;
  // Another process of the app may have sent the answer, and then only the address tells of it.
  const isUnconfirmed =
    isWaiting && visit.query.has('sent') && !own && !answers.some(({ by }) => isSamePerson(by, name));
  const notices = [
    refused && alert(html`<b>${title}:</b> ${whyRefused(state, refused, said)}`),
    pending.map((each) => notice('open', html`<b>${title}:</b> ${pendingText(each, each === own)}`)),
    isUnconfirmed &&
      notice(
        'open',
        html`<b>${title}:</b> Your answer is not confirmed. A worker may still take it, and it cannot be taken back.`,
      ),
    (!isWaiting || answers.length > 0) && notice(tone, html`<b>${title}:</b> ${text}${further}`),
    pausesNotice(pauses.filter(({ tool }) => tool === null || tool === request.tool)),
  ];

  const edited = answers.findLast(({ args }) => args !== undefined)?.args;
  const content = html`${backLink(visit)}${notices}<article class="card">
<div class="line"><h1>${title}</h1>${isWaiting && html`<time class="badge" title="Due by ${dateOf(request.deadline)}">${timeLeft(request.deadline)}</time>`}</div>
<p>${plain(request.reason)} <span class="soft">(${read && `agent: ${read.agent}, `}rule: ${request.rule})</span></p>
${isWaiting && whoMayApprove(request)}<div class="columns"><div>
${edited !== undefined && html`<h2>Arguments as approved</h2>${values(edited)}`}<h2>Arguments${edited !== undefined && ' as asked'}</h2>${values(request.args)}${owner(request)}</div>
<div><h2>${isWaiting ? 'Conversation' : "The user's last message"}</h2>${typeof trace === 'string' && html`<p>The conversation could not be read: ${trace}</p>`}${read?.missing && html`<p class="soft">Its start is past its retention.</p>`}${conversation(said)}</div></div>
${isWaiting && !isPending && answerForms(visit, request, read, refused)}${runLinks(visit, request.run)}</article>`;
  return { title, content, refresh: isPending ? 2 : refreshOf(state) };
}

/** The refusal of an answer that was still pending when its form got a reply. */
function refusedSince(visit: Visit, state: RequestState): Refused | undefined {
  const own = visit.sent.last(visit, state.request.id);
  if (!visit.query.has('sent') || typeof own?.state !== 'object' || isRecorded(state, own.by, own.form))
    return undefined;
  return { form: own.form, error: own.state.error };
}

/** Most calls are over within moments of their approval. One that is paused, or whose outcome comes later, is not. */
function refreshOf({ state, call, answers }: RequestState): number | undefined {
  if (state !== 'approved' || (call.status !== 'pending' && call.status !== 'running')) return undefined;
  return Date.now() - Date.parse(answers.at(-1)?.at ?? '') < 30_000 ? 1 : 30;
}

function whyRefused({ state, request }: RequestState, refused: Refused, said: readonly Said[]): Html {
  const lead = refusalText(refused.form, refused.error);
  if (!(refused.error instanceof UsageError)) return html`${lead}`;
  if (state !== 'waiting') return html`${lead} The request no longer waits.`;
  if (isStale(request, refused)) {
    return html`${lead} The user has written since you opened this page:<blockquote>${plain(lastOfUser(said))}</blockquote>`;
  }
  const problems = editProblems(refused.error.message).map(problemText);
  return html`${lead} ${plain(problems.join(' ') || refused.error.message)}`;
}

function whoMayApprove(request: ApprovalRequest): Html {
  const { from, user } = request;
  const rules = [needsOf(request), user && from !== 'user' && `${plain(user)} asked for it, and cannot approve it`];
  return html`${rules.some(Boolean) && html`<p><b>${rules.filter(Boolean).join('. ')}.</b></p>`}`;
}

function answerForms(visit: Visit, request: ApprovalRequest, trace: Trace | undefined, refused?: Refused): Html {
  const { id, tool, args, message: seen, count = 1 } = request;
  const person = { by: visit.name, roles: visit.roles };
  const draft = (action: string) => (refused?.form.get('action') === action ? refused.form : undefined);
  const schema = trace?.tools.find((declared) => declared.function.name === tool)?.function.parameters;
  // This page vouches for the new message, so the second click of two must not be enough to send it.
  const haveRead =
    isStale(request, refused) &&
    html`<label><input type="checkbox" required> I have read the user's new message</label>`;
  const problems = editProblems(messageOf(refused?.error));
  const voids = count > 1 && html`<p class="soft">A change voids the approvals that others have given.</p>`;
  const edit = html`${argsFields(args, schema, { form: draft('edit'), problems })}${voids}${haveRead}<button class="go">Approve with these changes</button>`;
  const deny = html`<label>Reason <span class="soft">The agent reads it.</span>
<input name="reason" value="${draft('deny')?.get('reason')}"></label><button class="stop">Deny this call</button>`;

  const approving = html`${form(visit, { action: 'approve', id, seen }, html`${haveRead}<button class="go">Approve</button>`)}
<details ${draft('edit') && 'open'}><summary>Edit</summary>${form(visit, { action: 'edit', id, seen, args: JSON.stringify(args) }, edit)}</details>`;
  const denying = html`<details ${draft('deny') && 'open'}><summary>Deny</summary>${form(visit, { action: 'deny', id }, deny)}</details>`;
  const whyNot = whyForbidden(request, person, 'approve');
  return html`${whyNot && html`<p class="soft">You cannot approve this. ${plain(whyNot)}</p>`}
<div class="answers">${!whyNot && approving}${!whyForbidden(request, person, 'deny') && denying}</div>`;
}
