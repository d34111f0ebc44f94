import { setTimeout } from 'node:timers/promises';
import { messageOf, UsageError } from '../../basics/errors.js';
import { checkOptions } from '../../basics/options.js';
import type { AgentClient } from '../../client/agent-client.js';
import { type Html, html } from '../../trace/html.js';
import { tracePage } from '../../trace/html-view.js';
import { readBody } from '../body.js';
import { act, DONE, isAction } from './actions.js';
import { approvalsPage } from './approvals-page.js';
import { href, unreadableNotice, VIEWS, type Visit, webUiLink } from './layout.js';
import { pausePanel, recentAgents, standingPauses } from './pause-panel.js';
import { documentResponse, pageResponse, problem, redirect, refuseForeign } from './responses.js';
import { unknownsPage } from './unknowns-page.js';

type Person = { name: string } | null | undefined;

export interface ConsoleOptions {
  agents: AgentClient;
  /** Who is signed in, or null for nobody. It is asked at every request, and its `name` is recorded with each answer. */
  authorize(request: Request): Person | Promise<Person>;
  /** The address of the Temporal Web UI, to which each run then links. */
  ui?: string | undefined;
}

/** An edit holds a call's arguments twice, and a form's encoding can triple their size. */
const MAX_FORM_BYTES = 4 * 1024 * 1024;
/** An answer to a request for approval waits for a worker, and there may be none. */
const ANSWER_WITHIN_MS = 20_000;
const LATE = Symbol('late');

/**
 * The pages on which people approve calls, resolve unknown writes and pause agents. It answers at whatever path it
 * is mounted on.
 *
 * @example app.all('/console', (c) => handler(c.req.raw))
 */
export function consoleHandler(options: ConsoleOptions): (request: Request) => Promise<Response> {
  checkOptions('consoleHandler', options, ['agents', 'authorize', 'ui']);
  const { agents, authorize, ui } = options;
  if (typeof authorize !== 'function') {
    throw new UsageError('consoleHandler needs `authorize`, a function that gives `{ name }` or null for a request.');
  }
  return async (request) => {
    const refusal = refuseForeign(request);
    if (refusal) return refusal;
    const name = (await authorize(request))?.name;
    if (typeof name !== 'string' || !name.trim())
      return problem(401, 'Not signed in', 'Sign in, and open this page again.');

    const query = new URL(request.url).searchParams;
    const view = (query.get('from') ?? query.get('view')) === 'unknowns' ? 'unknowns' : 'approvals';
    const visit: Visit = { agents, ui, name, view, page: Math.max(1, Math.trunc(Number(query.get('page'))) || 1) };
    try {
      if (request.method === 'POST') return await answer(visit, request);
      if (query.get('view') === 'trace') return await showTrace(visit, query.get('run') ?? '');
      const done = query.get('done');
      const notice = isAction(done) ? html`<p class="notice" role="status">${DONE[done]}</p>` : html``;
      return await show(visit, notice, 200, query.get('agent'));
    } catch (error) {
      const text = html`${messageOf(error)} <a href="${href({ view })}">Go back to the list</a> to see how things stand.`;
      return error instanceof UsageError
        ? problem(404, 'Not found', text)
        : problem(502, 'Temporal gave an error', text);
    }
  };
}

async function show(visit: Visit, notice: Html, status: number, justPaused: string | null = null): Promise<Response> {
  const [listing, recent, pauses] = await Promise.all([
    visit.view === 'unknowns' ? unknownsPage(visit) : approvalsPage(visit),
    recentAgents(visit.agents),
    standingPauses(visit.agents, justPaused),
  ]);
  const tabs = Object.entries(VIEWS).map(
    ([view, title]) =>
      html`<a href="${href({ view })}" ${view === visit.view && html`aria-current="page"`}>${title}</a>`,
  );
  const body = html`<header><nav aria-label="Console">${tabs}</nav><span class="soft">Signed in as ${visit.name}</span></header>
<main>${notice}${pausePanel(visit, [...recent, ...listing.agents], pauses)}<h1>${VIEWS[visit.view]}</h1>${unreadableNotice(listing.unreadable)}${listing.content}</main>`;
  return pageResponse(VIEWS[visit.view], body, status);
}

async function showTrace(visit: Visit, run: string): Promise<Response> {
  if (!run) throw new UsageError('The address names no run.');
  const { view } = visit;
  const links = html`<p><a href="${href({ view })}">Back to ${VIEWS[view].toLowerCase()}</a>${webUiLink(visit, run)}</p>`;
  return documentResponse(tracePage([await visit.agents.trace(run)], { links }));
}

/** Carries out a form. Success redirects, so that reloading the page does not send the form again. */
async function answer(visit: Visit, request: Request): Promise<Response> {
  const body = await readBody(request, MAX_FORM_BYTES);
  if (body === undefined) return problem(413, 'Too large', 'Nothing was changed: the form is larger than 4 MB.');
  const draft = new URLSearchParams(body);
  const action = draft.get('action');
  if (!isAction(action)) return problem(400, 'Refused', 'Nothing was changed: the form names no action.');

  const { agents, name, view, page } = visit;
  const alert = (status: number, text: string) =>
    show({ ...visit, draft }, html`<p class="notice" role="alert">${text}</p>`, status);
  try {
    const late = setTimeout(ANSWER_WITHIN_MS, LATE, { ref: false });
    if ((await Promise.race([act(agents, name, action, draft), late])) === LATE) {
      return alert(
        504,
        'Your answer is not confirmed. The agent may have no worker running, and may still take the answer when one starts. Reload this list later.',
      );
    }
  } catch (error) {
    if (error instanceof UsageError)
      return alert(
        409,
        `${action === 'pause' ? 'Nothing was paused' : 'Your answer was not recorded'}. ${error.message}`,
      );
    throw error;
  }
  return redirect(href({ view, page, done: action, ...(action === 'pause' && { agent: draft.get('agent') ?? '' }) }));
}
