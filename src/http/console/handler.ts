import { messageOf, UsageError } from '../../basics/errors.js';
import { requireOptions } from '../../basics/options.js';
import type { AgentClient } from '../../client/agent-client.js';
import { describePause } from '../../client/pauses.js';
import { html } from '../../trace/html.js';
import { tracePage } from '../../trace/html-view.js';
import { plain } from '../../trace/terminal.js';
import { joined } from '../../trace/wording.js';
import { readBody } from '../body.js';
import { answer } from './answer.js';
import { approvalsPage } from './approvals-page.js';
import { href, type Page, type Reply, VIEWS, type View, type Visit, webUiLink, within } from './layout.js';
import { pauseOrResume, pausePage, pausesPage, subjectIn } from './pauses-page.js';
import { type ConsolePerson, signIn } from './person.js';
import { requestPage } from './request-page.js';
import { documentResponse, pageResponse, problem, redirect, refuseForeign } from './responses.js';
import { SentAnswers } from './sent-answers.js';
import { unknownsPage } from './unknowns-page.js';
import { isReachable, whileReachable } from './waiting.js';
import { resolve, writePage } from './write-page.js';

type Person = ConsolePerson | null | undefined;

export interface ConsoleOptions {
  agents: AgentClient;
  /** Who is signed in, with their roles and tenant, or null for nobody. It is asked at every request. */
  authorize(request: Request): Person | Promise<Person>;
  /** The address of the Temporal Web UI, to which each run then links. */
  ui?: string | undefined;
}

/** An edit holds a call's arguments twice, and a form's encoding can triple their size. */
const MAX_FORM_BYTES = 4 * 1024 * 1024;

type Action = { view: View; noun: string; carryOut(visit: Visit, form: URLSearchParams): Promise<Reply> };

const ACTIONS = new Map<string | null, Action>([
  ['approve', { view: 'approvals', noun: 'approval', carryOut: answer }],
  ['edit', { view: 'approvals', noun: 'edit', carryOut: answer }],
  ['deny', { view: 'approvals', noun: 'denial', carryOut: answer }],
  ['happened', { view: 'unknowns', noun: 'finding', carryOut: resolve }],
  ['not-happened', { view: 'unknowns', noun: 'finding', carryOut: resolve }],
  ['pause', { view: 'pauses', noun: 'pause', carryOut: pauseOrResume }],
  ['resume', { view: 'pauses', noun: 'request to resume', carryOut: pauseOrResume }],
]);

/**
 * The pages on which people approve calls, resolve unknown writes and pause agents. It answers at whatever path it
 * is mounted on. The pages run no script, and cannot be put in a frame. Only the process that served a form
 * remembers its pending and recent answers, for up to a day.
 *
 * @example app.all('/console', (c) => handler(c.req.raw))
 */
export function consoleHandler(options: ConsoleOptions): (request: Request) => Promise<Response> {
  requireOptions('consoleHandler', options, ['agents', 'authorize', 'ui']);
  const { agents, authorize, ui } = options;
  if (typeof authorize !== 'function') {
    throw new UsageError(
      'consoleHandler needs `authorize`, a function that gives `{ name, roles, tenant }` or null for a request.',
    );
  }
  const sent = new SentAnswers();
  return async (request) => {
    const refusal = refuseForeign(request);
    if (refusal) return refusal;
    const person = signIn(agents, await authorize(request));
    if (!person) return problem(401, 'Not signed in', 'Sign in, and open this page again.');
    const query = new URL(request.url).searchParams;
    const visit: Visit = { ...person, ui, sent, query, view: viewIn(query) };
    if (request.method === 'POST') return post(visit, request);
    return orExplain(visit, () => get(visit), {
      before: 'This page cannot be shown.',
      after: 'This page cannot be shown.',
    });
  };
}

function viewIn(query: URLSearchParams): View {
  if (query.has('request')) return 'approvals';
  if (query.has('write')) return 'unknowns';
  const view = query.get('from') ?? query.get('view');
  return view === 'unknowns' || view === 'pauses' ? view : 'approvals';
}

async function get(visit: Visit): Promise<Response> {
  const { query, view, agents } = visit;
  if (query.get('view') !== 'trace') return framed(visit, await pageOf(visit), query.get('sent') === 'now');
  const run = query.get('run');
  if (!run) throw new UsageError('The address names no run.', { code: 'not_found' });
  const links = html`<p><a href="${href({ view })}">Back to ${VIEWS[view].toLowerCase()}</a>${webUiLink(visit, run)}</p>`;
  return documentResponse(tracePage([await agents.trace(run)], { links }));
}

function pageOf(visit: Visit): Promise<Page> {
  const { view, query } = visit;
  const [request, write] = [query.get('request'), query.get('write')];
  if (request) return requestPage(visit, request);
  if (write) return writePage(visit, write);
  if (view === 'pauses') return query.get('agent') ? pausePage(visit, subjectIn(query)) : pausesPage(visit);
  return view === 'unknowns' ? unknownsPage(visit) : approvalsPage(visit);
}

/** Carries out a form. Success redirects, so that reloading the page does not send the form again. */
async function post(given: Visit, request: Request): Promise<Response> {
  const body = await readBody(request, MAX_FORM_BYTES);
  if (body === undefined) return problem(413, 'Too large', 'Nothing was changed: the form is larger than 4 MB.');
  const form = new URLSearchParams(body);
  const action = ACTIONS.get(form.get('action'));
  if (!action) return problem(400, 'Refused', 'Nothing was changed: the form names no action.');

  const { view, noun, carryOut } = action;
  const visit = { ...given, view };
  const subject = plain(view === 'pauses' ? describePause(subjectIn(form)) : (form.get('id') ?? ''));
  const reply = async () => {
    const next = await carryOut(visit, form);
    return typeof next === 'string' ? redirect(next) : framed(visit, next, true);
  };
  return orExplain(visit, reply, {
    before: `${subject}: your ${noun} was not sent, and did not take effect.`,
    after: `${subject}: it is not known whether your ${noun} took effect, and it still may.`,
  });
}

/** `says` has what a failure of Temporal means for the person, before the work has begun and after. */
async function orExplain(visit: Visit, work: () => Promise<Response>, says: { before: string; after: string }) {
  const { temporal } = visit.agents;
  const back = html`<a href="${within(visit)}">Go back to ${VIEWS[visit.view].toLowerCase()}</a> to see how things stand.`;
  if (!(await isReachable(temporal))) {
    return problem(503, 'Temporal cannot be reached', html`${says.before} Try again in a moment. ${back}`);
  }
  try {
    return await whileReachable(temporal, work());
  } catch (error) {
    if (error instanceof UsageError) {
      const text = html`${plain(error.message)} ${back}`;
      return error.code === 'not_found' ? problem(404, 'Not found', text) : problem(409, 'Refused', text);
    }
    const details = html`<details><summary>Details for an engineer</summary>${messageOf(error)}</details>`;
    return problem(502, 'Temporal failed', html`${says.after} ${back}${details}`);
  }
}

/** A page that follows a form takes no click for a moment, so that a double click does not lead away from its notice. */
function framed(visit: Visit, { title, content, status, refresh }: Page, followsForm: boolean): Response {
  const { name, roles, agents, query } = visit;
  const tabs = Object.entries(VIEWS).map(
    ([view, label]) =>
      html`<a href="${href({ view })}" ${view === visit.view && html`aria-current="page"`}>${label}</a>`,
  );
  const who = plain(joined(name, roles.join(', '), agents.tenant));
  const body = html`<div ${followsForm && html`class="settling"`}><header><nav aria-label="Console">${tabs}</nav><span class="soft">Signed in as ${who}</span></header>
<main>${content}</main></div>`;
  // A refusal stays until the person has read it.
  const again = within(visit, { request: query.get('request'), sent: query.has('sent') ? 'earlier' : null });
  return pageResponse(title, body, status, refresh && !status ? { refresh: `${refresh}; url=${again}` } : {});
}
