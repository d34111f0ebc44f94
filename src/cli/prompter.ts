import { createInterface, type Interface } from 'node:readline/promises';

/** Asks the person at the terminal, one question at a time. */
export class Prompter {
  private asking = new AbortController();
  private lines: Interface | undefined;

  /** Undefined at the end of input, or if the question is withdrawn. */
  async ask(question: string): Promise<string | undefined> {
    this.withdraw();
    this.asking = new AbortController();
    const lines = createInterface({ input: process.stdin, output: process.stderr });
    this.lines = lines;
    lines.once('close', () => {
      if (this.lines === lines) this.lines = undefined;
    });
    lines.on('SIGINT', () => process.emit('SIGINT', 'SIGINT'));
    const closed = new Promise<undefined>((resolve) => lines.once('close', () => resolve(undefined)));
    const answer = lines.question(question, { signal: this.asking.signal }).catch(() => undefined);
    return Promise.race([answer, closed]).finally(() => lines.close());
  }

  /** Lets `write` put lines above the question that is being asked, which keeps what has been typed. */
  above(write: () => void): void {
    const lines = this.asking.signal.aborted ? undefined : this.lines;
    if (lines) process.stderr.write('\r\x1b[K');
    write();
    lines?.prompt(true);
  }

  /** Takes back the question that is being asked, if any. */
  withdraw(): void {
    this.asking.abort();
  }
}
