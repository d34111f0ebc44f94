import { UsageError } from '../../basics/errors.js';
import { parseJson } from '../../basics/json.js';
import type { AgentClient } from '../../client/agent-client.js';
import { editedArgs } from './args-form.js';

/** Each action of a form, with what the page says once it is done. */
export const DONE = {
  approve: 'Approved. The rules check the call once more before it runs.',
  edit: 'Approved with your changes. The rules check the call once more before it runs.',
  deny: 'Denied. The call will not run.',
  happened: 'Recorded that it happened.',
  'not-happened': 'Recorded that it did not happen.',
  pause: 'Paused. From 2 seconds on, no write that the pause covers begins. Runs wait, and nothing is lost.',
  resume: 'Resumed. The calls that waited are checked again, and then run.',
} as const;

export type Action = keyof typeof DONE;

export const isAction = (name: string | null): name is Action => name !== null && Object.hasOwn(DONE, name);

/** Throws a `UsageError` that says why, if the action is refused. */
export async function act(agents: AgentClient, by: string, action: Action, form: URLSearchParams): Promise<unknown> {
  const optional = (name: string) => form.get(name)?.trim() || undefined;
  const required = (name: string) => {
    const value = form.get(name);
    if (!value) throw new UsageError(`The form has no ${name}.`);
    return value;
  };
  switch (action) {
    case 'approve':
      return agents.approve(required('id'), { by });
    case 'edit': {
      const args = parseJson(required('args'));
      if (args === undefined) throw new UsageError("The form's arguments are not JSON.");
      return agents.approve(required('id'), { by, args: editedArgs(args, form) });
    }
    case 'deny':
      return agents.deny(required('id'), { by, reason: optional('reason') });
    case 'happened':
    case 'not-happened':
      return agents.resolve(required('id'), { by, happened: action === 'happened' });
    case 'pause':
      return agents.pause(required('agent').trim(), { by, tool: optional('tool'), force: form.has('force') });
    case 'resume':
      return agents.resume(required('agent').trim(), { by, tool: optional('tool') });
  }
}
