import { upsertMemo, workflowInfo } from '@temporalio/workflow';
import type { Agent } from '../api/define-agent.js';
import { UsageError } from '../basics/errors.js';
import { isObject, type Json, type JsonObject, same } from '../basics/json.js';
import { checkContext, checkSender } from '../core/input.js';
import type { Sender } from '../format/facts.js';
import { type ExpectedChat, OWNER_MEMO } from '../format/protocol.js';
import type { Owner } from '../format/terms.js';
import type { RunState } from './run-state.js';

/** Who may write to a run, and how. A message can arrive before the first entry is stored, so this reads the input. */
export class Senders {
  readonly kind: 'task' | 'chat' | 'gate';
  /** As the latest sender gave them. */
  user: string | undefined;
  context: unknown;
  private readonly tenant: string | undefined;

  constructor(
    private readonly agent: Agent,
    input: unknown,
    private readonly run: RunState,
  ) {
    const { settings } = run.record;
    const given: JsonObject = isObject(input) ? input : {};
    const { idle, gate, user, tenant, context } = run.handed
      ? { ...settings, idle: settings.idleMs, user: run.handed.inbox.user, context: run.handed.inbox.context }
      : given;
    this.kind = gate ? 'gate' : idle ? 'chat' : 'task';
    [this.user, this.tenant] = [user, tenant].map((name) => (typeof name === 'string' ? name : undefined));
    this.context = context;
  }

  /** Throws a `UsageError` unless this is the run that the sender takes it to be. */
  check(kind: 'chat' | 'gate', { agent, context, user }: ExpectedChat): void {
    const { workflowId, workflowType } = workflowInfo();
    if (agent !== workflowType || this.kind !== kind) {
      const wanted = kind === 'chat' ? `chat with ${agent}` : `gated run of ${agent}`;
      throw new UsageError(`The id ${workflowId} belongs to a run that is no ${wanted}. Choose another.`);
    }
    checkSender(user, context);
    if (user && this.user && user !== this.user)
      throw new UsageError('The conversation belongs to another user.', { code: 'forbidden' });
    if (context === undefined || same(context, this.context)) return;
    if (same(checkContext(this.agent, context), this.run.record.settings.context) || (user && this.user)) return;
    throw new UsageError('The conversation was begun with another context, which only its `user` can change.', {
      code: 'other_context',
    });
  }

  /** A run with no user takes on the first that writes to it, and its user can bring a new context. */
  changesBy({ user, context }: Partial<ExpectedChat> = {}): Sender {
    if (!user) return {};
    if (!this.user) {
      this.user = user;
      upsertMemo({ [OWNER_MEMO]: { user, tenant: this.tenant } satisfies Owner });
      return { user };
    }
    if (context === undefined || same(context, this.context)) return {};
    this.context = context;
    return { context: context as Json };
  }
}
