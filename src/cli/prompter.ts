import { userInfo } from 'node:os';
import { createInterface } from 'node:readline/promises';
import { messageOf } from '../basics/errors.js';
import type { AgentClient } from '../client/agent-client.js';
import type { ApprovalRequest } from '../format/terms.js';
import { plain } from '../trace/terminal.js';
import { colors, tell } from './output.js';
import { describeRequest } from './progress.js';

/** Asks the person at the terminal, one question at a time. */
export class Prompter {
  private asking = new AbortController();

  /** Undefined at the end of input, or if the question is withdrawn. */
  async ask(question: string): Promise<string | undefined> {
    this.withdraw();
    this.asking = new AbortController();
    const lines = createInterface({ input: process.stdin, output: process.stderr });
    lines.on('SIGINT', () => process.emit('SIGINT', 'SIGINT'));
    const closed = new Promise<undefined>((resolve) => lines.once('close', () => resolve(undefined)));
    const answer = lines.question(question, { signal: this.asking.signal }).catch(() => undefined);
    return Promise.race([answer, closed]).finally(() => lines.close());
  }

  /** The run has moved on: somebody else answered, or its time ran out. */
  withdraw(): void {
    this.asking.abort();
  }

  async decide(client: AgentClient, request: ApprovalRequest): Promise<void> {
    tell(colors.yellow(`  needs approval: ${describeRequest(request)}`));
    for (;;) {
      const answer = (await this.ask('  approve? y, n [reason], or other arguments as JSON: '))?.trim();
      if (answer === undefined) return;
      const denial = /^no?\b\W*(.*)$/is.exec(answer);
      try {
        const by = userInfo().username;
        if (denial) return await client.deny(request.id, { by, reason: denial[1] || undefined });
        if (/^y(es)?$/i.test(answer)) return await client.approve(request.id, { by });
        if (answer.startsWith('{')) return await client.approve(request.id, { by, args: JSON.parse(answer) });
      } catch (error) {
        tell(colors.red(`  ${plain(messageOf(error))}`));
      }
    }
  }
}
