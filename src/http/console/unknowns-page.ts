import type { UnknownWrite } from '../../format/operations.js';
import type { Unreadable } from '../../history/unreadable.js';
import { dateOf, type Html, html } from '../../trace/html.js';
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
  const content = html`<p class="soft">${summary}</p>${items.map((write) => card(visit, write))}${pager}`;
  return { content, agents: all.map(({ agent }) => agent), unreadable };
}

function card(visit: Visit, { id, run, agent, tool, args, idempotencyKey, at, error }: UnknownWrite): Html {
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
