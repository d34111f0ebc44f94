import type { UnknownWrite } from '../../format/operations.js';
import type { Unreadable } from '../../history/unreadable.js';
import { dateOf, type Html, html } from '../../trace/html.js';
import { LEFT_OUT } from '../../trace/html-calls.js';
import { withoutOriginals } from '../../trace/html-originals.js';
import { count } from '../../trace/wording.js';
import { form, type Listing, paged, runLinks, terms, type Visit, values } from './layout.js';

export async function unknownsPage(visit: Visit): Promise<Listing> {
  const unreadable: Unreadable[] = [];
  const all = await visit.agents.unknowns({ onUnreadable: (each) => unreadable.push(each) });
  const { items, pager } = paged(visit, all);
  const summary =
    all.length === 0
      ? 'Nothing needs checking.'
      : `${count(all.length, 'write')} began and gave no answer. Look for each in the system that the tool writes to, and record what you find. A finding cannot be changed.`;
  const cards = await Promise.all(items.map(async (write) => card(visit, write, await errorOf(visit, write))));
  const content = html`<p class="soft">${summary}</p>${cards}${pager}`;
  return { content, agents: all.map(({ agent }) => agent), unreadable };
}

/** The error as the trace page shows it. No hook has masked the record's, and only the run's history tells if one would. */
async function errorOf({ agents }: Visit, { run, idempotencyKey }: UnknownWrite): Promise<string> {
  const trace = await agents.trace(run).then(withoutOriginals, () => undefined);
  const call = trace?.turns.flatMap(({ calls }) => calls).find((each) => each.idempotencyKey === idempotencyKey);
  return call ? (call.error ?? 'The run ended before the call did.') : LEFT_OUT;
}

function card(visit: Visit, { id, run, agent, tool, args, idempotencyKey, at }: UnknownWrite, error: string): Html {
  const clues = terms([
    ['Key', idempotencyKey],
    ['Error', error],
  ]);
  return html`<article class="card" aria-label="${tool} in ${run}">
<div class="line"><h2>${agent} may have run ${tool}</h2><time class="badge">${dateOf(at)}</time></div>
<div class="columns"><div><h3>Arguments</h3>${values(args)}</div><div><h3>To find it by</h3>${clues}</div></div>
<div class="answers">${form(visit, { action: 'happened', id }, html`<button>It happened</button>`)}
${form(visit, { action: 'not-happened', id }, html`<button>It did not happen</button>`)}</div>
${runLinks(visit, run)}</article>`;
}
