import { describePause, type PauseOptions } from '../../client/pauses.js';
import { oneLine } from '../../trace/terminal.js';
import type { ServerFlags } from '../options.js';
import { colors, tell } from '../output.js';
import { withClient } from '../server.js';

export default (agent: string, flags: ServerFlags & PauseOptions) =>
  withClient(flags, async (client) => {
    const pause = await client.pause(agent, { tool: flags.tool, by: flags.by });
    tell(
      `${describePause(pause)} is paused, by ${oneLine(pause.by)} since ${pause.at}. Its writes wait for \`resume\`.`,
    );

    // Any name can be paused, so a misspelt one would leave the real agent running with no sign of it.
    const { value: run } = await client.runs({ agent }).next();
    if (!run) return tell(colors.yellow(`This namespace has no run of an agent named ${agent}. Check the name.`));
    const tools = pause.tool ? (await client.trace(run.id, run.runId)).tools.map((tool) => tool.function.name) : [];
    if (tools.length > 0 && !tools.some((name) => name === pause.tool)) {
      tell(
        colors.yellow(
          `The run ${oneLine(run.id)} has no tool ${pause.tool}, only ${tools.join(', ')}. Check the name.`,
        ),
      );
    }
  });
