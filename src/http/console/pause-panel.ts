import type { AgentClient } from '../../client/agent-client.js';
import type { Pause } from '../../format/operations.js';
import { dateOf, type Html, html } from '../../trace/html.js';
import { form, type Visit } from './layout.js';

const RECENT_RUNS = 100;

/** Temporal keeps no list of agents, so their names come from the latest runs. */
export async function recentAgents(agents: AgentClient): Promise<string[]> {
  const names: string[] = [];
  for await (const { agent } of agents.runs({ since: '1d' })) if (names.push(agent) === RECENT_RUNS) break;
  return names;
}

/** Temporal's list can lag, so the agent that the person has just paused is asked about by name. */
export async function standingPauses(agents: AgentClient, justPaused: string | null): Promise<Pause[]> {
  const [listed, own] = await Promise.all([agents.pauses(), justPaused ? agents.pauses({ agent: justPaused }) : []]);
  return [...own, ...listed.filter(({ agent }) => agent !== justPaused)];
}

export function pausePanel(visit: Visit, names: readonly string[], pauses: readonly Pause[]): Html {
  const paused = ({ agent, tool, by, at }: Pause) => {
    const subject = tool === null ? agent : `${tool} of ${agent}`;
    const button = html`<button class="go" aria-label="Resume ${subject}">Resume</button>`;
    return html`<div class="line"><span><b>${subject}</b> <span class="badge">paused</span> by ${by} at ${dateOf(at)}</span>
${form(visit, { action: 'resume', agent, tool: tool ?? '' }, button)}</div>`;
  };
  const active = (agent: string) => {
    const button = html`<button aria-label="Pause ${agent}">Pause</button>`;
    return html`<div class="line"><span><b>${agent}</b> is not paused</span>${form(visit, { action: 'pause', agent }, button)}</div>`;
  };
  const others = [...new Set(names)].filter((name) => !pauses.some(({ agent, tool }) => agent === name && !tool));
  const draft = visit.draft?.get('action') === 'pause' ? visit.draft : undefined;
  const byName = html`<label>Agent <input name="agent" value="${draft?.get('agent')}" required autocapitalize="none"></label>
<label>Tool <span class="soft">Leave it empty to pause them all.</span><input name="tool" value="${draft?.get('tool')}" autocapitalize="none"></label>
<label><input type="checkbox" name="force"> Pause it even if the name is not found</label><button>Pause by name</button>`;
  return html`<section class="card agents" aria-label="Agents">${pauses.map(paused)}${others.sort().map(active)}
<details ${draft && 'open'}><summary class="soft">Pause another agent, or one tool</summary>${form(visit, { action: 'pause' }, byName)}</details></section>`;
}
