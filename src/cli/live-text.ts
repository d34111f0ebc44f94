import type { DetailEvent, RunEvent } from '../client/run-event.js';
import type { Delta } from '../streams/deltas.js';
import { plain } from '../trace/terminal.js';
import { colors, tell } from './output.js';

/** An end that cannot be made safe until the next character is known: half a line break, or half a character. */
const UNFINISHED = /[\r\ud800-\udbff]$/;

/** Writes a run's replies to the terminal as they are written, in order with the lines that report its progress. */
export class LiveText {
  /** The latest turn that history has shown to begin. Deltas are faster than history, and those of a later turn wait. */
  private turn = 0;
  private readonly waiting: Delta[] = [];
  private isReplying = false;
  private attempt: string | undefined;
  private text = '';
  private printed = 0;
  private isLineOpen = false;

  async read(deltas: AsyncIterable<Delta>): Promise<void> {
    for await (const delta of deltas) this.add(delta);
  }

  /** Takes each event of the run, before that event is shown. */
  see(event: RunEvent | DetailEvent): void {
    this.endLine();
    if (event.type === 'turn' || event.type === 'end') this.isReplying = false;
    if (event.type !== 'turn_started') return;
    this.turn = event.turn;
    this.isReplying = true;
    this.begin(undefined);
    for (const delta of this.waiting.splice(0)) this.add(delta);
  }

  /** Whether the answer is on the screen already. It is not if a hook replaced it, or if a delta was lost. */
  hasShown(output: string | null): boolean {
    return output === this.text && this.printed === output.length;
  }

  private add(delta: Delta): void {
    if (delta.turn > this.turn) this.waiting.push(delta);
    if (delta.turn !== this.turn || !this.isReplying) return;
    if (delta.attempt !== this.attempt && delta.offset === 0) {
      this.endLine();
      if (this.text) tell(colors.dim('  the reply starts again'));
      this.begin(delta.attempt);
    }
    if (delta.attempt !== this.attempt || delta.offset !== this.text.length) return;
    this.text += delta.text;
    const piece = this.text.slice(this.printed).replace(UNFINISHED, '');
    this.printed += piece.length;
    this.isLineOpen ||= piece !== '';
    process.stdout.write(plain(piece));
  }

  private begin(attempt: string | undefined): void {
    this.attempt = attempt;
    this.text = '';
    this.printed = 0;
  }

  private endLine(): void {
    if (this.isLineOpen) process.stdout.write('\n');
    this.isLineOpen = false;
  }
}
