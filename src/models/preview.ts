import { hasUnopenedThoughts, visibleSoFar, withoutThoughts } from './markup.js';
import type { ModelRequest, RequestContent } from './model.js';
import type { Secrets } from './secrets.js';

/** The whole text is examined again only once it has grown by this share, so a long reply costs no quadratic time. */
const GROWTH = 0.001;

/** The models whose last reply began with thoughts that no tag opened. Nothing shows that before the closing tag. */
const thinkUnannounced = new Set<string>();

/** Passes a provider's text on as it arrives, without what the recorded reply will not hold: thoughts and secrets. */
export class Preview {
  private written = '';
  private examined = 0;
  private shown = '';
  private attempt: object | undefined;

  constructor(
    private readonly onText: NonNullable<ModelRequest['onText']>,
    private readonly transcript: RequestContent,
    private readonly source: { secrets: Secrets },
    private readonly origin: string,
  ) {}

  add(text: string): void {
    this.written += text;
    if (this.written.length <= this.examined * (1 + GROWTH)) return;
    this.examined = this.written.length;
    if (thinkUnannounced.has(this.origin) && withoutThoughts(this.written) === this.written) return;
    this.show(this.source.secrets.withoutOpening(visibleSoFar(this.scrubbed())));
  }

  /** The reply is whole and usable, so what was held back in case it began a secret or markup is shown. */
  finish(): void {
    if (hasUnopenedThoughts(this.written)) thinkUnannounced.add(this.origin);
    else if (this.written.trim()) thinkUnannounced.delete(this.origin);
    this.show(withoutThoughts(this.scrubbed()));
  }

  private scrubbed(): string {
    return this.source.secrets.fromModel(this.written, this.transcript);
  }

  private show(text: string): void {
    if (this.shown.startsWith(text)) return;
    if (!text.startsWith(this.shown)) {
      // What was shown has turned out to be thoughts whose block the server never opened.
      this.attempt = {};
      this.shown = '';
    }
    this.onText(text.slice(this.shown.length), this.attempt);
    this.shown = text;
  }
}
