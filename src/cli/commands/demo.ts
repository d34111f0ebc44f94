import { randomBytes } from 'node:crypto';
import path from 'node:path';
import packagePaths from '../../files/package-paths.cjs';
import { scriptedModel } from '../../models/scripted-model.js';
import { traceToHtml } from '../../trace/html-view.js';
import { traceToText } from '../../trace/text-view.js';
import type { Trace } from '../../trace/types.js';
import { totalsByKind } from '../../trace/wording.js';
import { loadAgentFolder } from '../../worker/agent-folder.js';
import { liveModelOf } from '../choose-model.js';
import type { ModelFlags, ServerFlags } from '../options.js';
import { atTerminal, colors, EXIT, hasColor, print, tell } from '../output.js';
import { pageWriter } from '../page-file.js';
import { announce, showExchange } from '../progress.js';
import { interrupted, withWorkers } from '../workers.js';

const DIR = path.join(packagePaths.root, 'examples', 'groceries');
const PROMPT = 'Order 8 bottles of milk, then order 8 more.';
const SCENARIOS = [
  { name: 'hard-stop', onVeto: 'stop', title: 'a veto ends the run' },
  { name: 'soft-continue', onVeto: 'continue', title: 'the model reads the refusal and goes on' },
] as const;

export default async function demo(flags: ServerFlags & ModelFlags & { html: string }): Promise<number> {
  const writePage = await pageWriter(flags.html);
  const folder = await loadAgentFolder(DIR);
  const models = {
    scripted: scriptedModel(path.join(DIR, 'script.json')),
    ...(flags.model && { live: liveModelOf(flags) }),
  };
  const suffix = randomBytes(3).toString('hex');
  // Queues of its own keep the demo's script away from any other run.
  const plans = Object.entries(models).map(([kind, model]) => ({
    agents: [folder],
    model,
    taskQueue: `${kind}-${suffix}`,
  }));

  return withWorkers({ ...flags, quiet: true, staysUp: atTerminal() }, plans, async (client, server) => {
    const traces: Trace[] = [];
    for (const { taskQueue } of plans) {
      for (const { name, onVeto, title } of SCENARIOS) {
        tell(colors.bold(`\n${name}: ${title}`));
        const { id } = await client.start(folder.tools.agent, {
          prompt: PROMPT,
          id: `${name}-${taskQueue}`,
          onVeto,
          taskQueue,
        });
        announce(server, id);
        await showExchange(client, id, 1);
        const trace = await client.trace(id);
        print(`\n${traceToText(trace, { color: hasColor(process.stdout) })}`);
        traces.push(trace);
      }
    }
    print(`\n${totalsByKind(traces).join('\n')}`);
    writePage(traceToHtml(traces));
    tell(`\nThe traces are in ${flags.html}, and the orders that were really placed in orders.jsonl.`);
    if (!flags.model)
      tell('To run both against a live model too, set LOOP_VETO_MODEL and OPENAI_API_KEY or OPENAI_BASE_URL.');
    if (atTerminal() && server.ui) {
      tell(`The Web UI is at ${server.ui}. Press Ctrl-C to stop.`);
      await interrupted('Stopping.');
    }
    return traces.some((trace) => trace.ended === 'failed') ? EXIT.broken : EXIT.finished;
  });
}
