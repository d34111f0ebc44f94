// The pauses that stand, and their forms. A form leads to a page with no button, so a second click undoes nothing.
import { UsageError } from '../../basics/errors.js';
import type { AgentClient } from '../../client/agent-client.js';
import { describePause } from '../../client/pauses.js';
import type { Pause } from '../../format/operations.js';
import { pauseId, standingPause } from '../../history/pause-records.js';
import { dateOf, type Html, html } from '../../trace/html.js';
import { plain } from '../../trace/terminal.js';
import { alert, backLink, form, href, notice, type Page, type Reply, required, VIEWS, type Visit } from './layout.js';

type Subject = Pick<Pause, 'agent' | 'tool'>;

const RECENT_RUNS = 100;

export const subjectIn = (fields: URLSearchParams): Subject => ({
  agent: fields.get('agent')?.trim() ?? '',
  tool: fields.get('tool')?.trim() || null,
});

const pauseText = (pause: Pause) => `${describePause(pause)} was paused by ${plain(pause.by)} at ${dateOf(pause.at)}.`;

export const pausesNotice = (pauses: readonly Pause[]): Html =>
  html`${pauses.length > 0 && html`<p class="notice open">${pauses.map(pauseText).join(' ')} A write that a pause covers waits, even once it is approved.</p>`}`;

/** Temporal keeps no list of agents, so their names come from the latest runs and from those that wait. */
async function knownAgents(agents: AgentClient): Promise<string[]> {
  const latest = async (filter: { since: '1d' } | { waiting: true }) => {
    const names: string[] = [];
    for await (const { agent } of agents.runs(filter)) if (names.push(agent) === RECENT_RUNS) break;
    return names;
  };
  return [...new Set((await Promise.all([latest({ since: '1d' }), latest({ waiting: true })])).flat())].sort();
}

/** Temporal's list can lag, so this asks by name. A pause belongs to no tenant. */
const pauseOf = async ({ temporal }: AgentClient, { agent, tool }: Subject) =>
  (await standingPause(temporal, pauseId(agent, tool)))?.pause;

export async function pausesPage(visit: Visit, refusal?: Html, draft?: URLSearchParams): Promise<Page> {
  const { agents } = visit;
  const mayPause = typeof agents.tenant !== 'string';
  const [pauses, names] = await Promise.all([agents.pauses(), mayPause ? knownAgents(agents) : []]);
  const paused = (pause: Pause) => {
    const { agent, tool, at } = pause;
    const button = html`<button class="go" aria-label="Resume ${tool === null ? agent : `${tool} of ${agent}`}">Resume</button>`;
    return html`<li class="line"><span>${pauseText(pause)}</span>${mayPause && form(visit, { action: 'resume', agent, tool, at }, button)}</li>`;
  };
  const active = (agent: string) => {
    const button = html`<button aria-label="Pause ${agent}">Pause</button>`;
    const scope = pauses.some((pause) => pause.agent === agent) && ' as a whole';
    return html`<li class="line"><span><b>${agent}</b> is not paused${scope}.</span>${form(visit, { action: 'pause', agent }, button)}</li>`;
  };
  const others = names.filter((name) => !pauses.some(({ agent, tool }) => agent === name && tool === null));
  const rows = [...pauses.map(paused), ...others.map(active)];
  const byName = html`<label>Agent <input name="agent" value="${draft?.get('agent')}" required autocapitalize="none"></label>
<label>Tool <span class="soft">Leave it empty to pause them all.</span><input name="tool" value="${draft?.get('tool')}" autocapitalize="none"></label>
<label><input type="checkbox" name="force"> Pause it even if the name is not found</label><button>Pause by name</button>`;
  const more = mayPause
    ? html`<details class="card" ${draft && 'open'}><summary>Pause another agent, or one tool</summary>${form(visit, { action: 'pause' }, byName)}</details>`
    : html`<p class="soft">A pause holds for every tenant, so you cannot pause or resume.</p>`;
  const content = html`${refusal}<h1>${VIEWS.pauses}</h1>${rows.length > 0 ? html`<ul class="card rows">${rows}</ul>` : html`<p class="soft">Nothing is paused.</p>`}${more}`;
  return { title: VIEWS.pauses, content };
}

/** How one agent or tool stands now, with the other pauses that still hold its calls. */
export async function pausePage(visit: Visit, subject: Subject): Promise<Page> {
  const { agent, tool } = subject;
  const [own, all] = await Promise.all([pauseOf(visit.agents, subject), visit.agents.pauses({ agent })]);
  const holding = all.filter((other) => other.tool !== tool && (tool === null || other.tool === null));
  const title = describePause(subject);
  const lifted =
    holding.length > 0
      ? notice(
          'open',
          `${title} has no pause of its own, but calls are still held. ${holding.map(pauseText).join(' ')}`,
        )
      : notice('good', `${title} is not paused. Any calls that waited are checked again, and run if the rules allow.`);
  const standing =
    own &&
    `${pauseText(own)} From 2 seconds after that, no write that the pause covers begins. Runs wait, and nothing is lost.`;
  return { title, content: html`${backLink(visit)}${standing ? notice('open', standing) : lifted}` };
}

async function resume({ agents, name: by }: Visit, subject: Subject, seenAt: string | null): Promise<void> {
  const standing = await pauseOf(agents, subject);
  if (standing && seenAt && standing.at !== seenAt) {
    throw new UsageError(`It has been paused anew since you opened the page. ${pauseText(standing)}`);
  }
  // Nothing to lift is what the second of two clicks finds, and the next page says how things stand.
  await agents.resume(subject.agent, { by, tool: subject.tool }).catch((error: unknown) => {
    if (!(error instanceof UsageError && error.code === 'closed')) throw error;
  });
}

export async function pauseOrResume(visit: Visit, fields: URLSearchParams): Promise<Reply> {
  const subject = subjectIn(fields);
  const isPause = fields.get('action') === 'pause';
  try {
    required(fields, 'agent');
    if (!isPause) await resume(visit, subject, fields.get('at'));
    else await visit.agents.pause(subject.agent, { by: visit.name, tool: subject.tool, force: fields.has('force') });
    return href({ view: 'pauses', ...subject, sent: 'now' });
  } catch (error) {
    if (!(error instanceof UsageError)) throw error;
    const refusal = alert(
      html`<b>${plain(describePause(subject))}:</b> Nothing was ${isPause ? 'paused' : 'resumed'}. ${error.message}`,
    );
    // The list would have the newer pause's Resume where the person has just clicked.
    const page = isPause
      ? await pausesPage(visit, refusal, fields)
      : { title: VIEWS.pauses, content: html`${backLink(visit)}${refusal}` };
    return { ...page, status: error.code === 'forbidden' ? 403 : 409 };
  }
}
