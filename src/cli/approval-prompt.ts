import { userInfo } from 'node:os';
import { messageOf } from '../basics/errors.js';
import type { AgentClient } from '../client/agent-client.js';
import type { DetailEvent, RunEvent } from '../client/run-event.js';
import type { ApprovalRequest } from '../format/terms.js';
import { oneLine, plain } from '../trace/terminal.js';
import { colors, tell } from './output.js';
import type { Prompter } from './prompter.js';
import { commandToApprove, describeRequest, whoMayApprove } from './requests.js';

/**
 * The user of a run at a terminal that names none. It is not the login name, under which the same person approves
 * other requests, as a run's user may not.
 */
export const TERMINAL_USER = 'the terminal user';

/** What the person at the terminal can do about a request, and under which name. */
function partIn({ from, user }: ApprovalRequest): { part: keyof typeof QUESTIONS; by: string } {
  if (!from && (user === undefined || user === TERMINAL_USER)) return { part: 'approve', by: userInfo().username };
  return { part: from === 'user' ? 'confirm' : 'withdraw', by: user ?? TERMINAL_USER };
}

const QUESTIONS = {
  approve: '  approve? y, n [reason], or other arguments as JSON: ',
  confirm: '  confirm? y, or n [reason]: ',
  withdraw: '  press Enter to wait, or withdraw it with n [reason]: ',
};

/** Puts a run's waiting requests to the person at the terminal, one after another. */
export class ApprovalPrompt {
  /** By the id of their call, oldest first. */
  private readonly waiting = new Map<string, ApprovalRequest>();
  private asked: ApprovalRequest | undefined;
  private isBusy = false;

  constructor(
    private readonly client: AgentClient,
    private readonly prompter: Prompter,
  ) {}

  /** Takes each event of the run. A question stays until its own request is over, so no answer lands on another. */
  see(event: RunEvent | DetailEvent): void {
    if (event.type === 'approval') this.waiting.set(event.call, event.request);
    if (event.type === 'call') this.waiting.delete(event.id);
    if (event.type === 'answer_taken' && event.outcome !== 'endorsed') this.forget(event.request);
    if (event.type === 'end' || event.type === 'exchange') this.waiting.clear();
    if (this.asked && ![...this.waiting.values()].includes(this.asked)) this.prompter.withdraw();
    if (!this.isBusy) void this.askAll();
  }

  private forget(id: string): void {
    for (const [call, request] of this.waiting) if (request.id === id) this.waiting.delete(call);
  }

  private async askAll(): Promise<void> {
    this.isBusy = true;
    // A map's iterator also gives what is added meanwhile.
    for (const request of this.waiting.values()) await this.decide(request);
    this.isBusy = false;
  }

  private async decide(request: ApprovalRequest): Promise<void> {
    const { part, by } = partIn(request);
    tell(
      colors.yellow(`  needs ${part === 'confirm' ? 'your confirmation' : 'approval'}: ${describeRequest(request)}`),
    );
    if (part === 'withdraw' || (request.count ?? 1) > 1) {
      tell(colors.dim(`  from ${oneLine(whoMayApprove(request))}: ${commandToApprove(request)}`));
    }
    for (let isDone = false; !isDone && [...this.waiting.values()].includes(request); ) {
      this.asked = request;
      const line = await this.prompter.ask(QUESTIONS[part]);
      this.asked = undefined;
      isDone =
        line === undefined ||
        (await this.send(request.id, part, by, line.trim()).catch((error: unknown) => {
          tell(colors.red(`  ${plain(messageOf(error))}`));
          return false;
        }));
    }
    this.forget(request.id);
  }

  /** False if the line is no answer to the question. */
  private async send(id: string, part: keyof typeof QUESTIONS, by: string, line: string): Promise<boolean> {
    const denial = /^no?\b\W*(.*)$/is.exec(line);
    if (denial) await this.client.deny(id, { by, reason: denial[1] || undefined });
    else if (part === 'withdraw') return line === '';
    else if (/^y(es)?$/i.test(line)) await this.client.approve(id, { by });
    else if (part === 'approve' && line.startsWith('{')) await this.client.approve(id, { by, args: JSON.parse(line) });
    else return false;
    return true;
  }
}
