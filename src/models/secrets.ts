export const NOT_RECORDED = 'not recorded';

const SENSITIVE = /auth|cookie|key|token(?!s)|secret|sig|session|credential|password/i;
const SCHEME = /^(bearer|basic) /i;
const HARMLESS_REQUEST_HEADER =
  /^(accept(-.*)?|content-(type|length)|user-agent|sec-fetch-mode|anthropic-(version|beta)|x-stainless-.*)$/;
/** Shorter values, such as the "none" given to local servers, would match ordinary words. */
const SHORTEST_IN_REPLIES = 8;
const SHORTEST_IN_ERRORS = 4;

export const isHarmlessHeader = (name: string): boolean => HARMLESS_REQUEST_HEADER.test(name);

export type HeaderList = Iterable<[name: string, value: string]>;

/** Keys such as "anything" and "sk-no-key-required", which keyless servers suggest, and a model may write by chance. */
const isPlainWords = (value: string): boolean =>
  value.length < 20 && value.split(/[ _-]/).every((word) => /^([A-Z]?[a-z]+|[A-Z]+)$/.test(word));

/** Names whose value is a secret whatever it looks like. `PROJECT_KEY` and `TOKEN_TYPE` only resemble them. */
const SURELY_SECRET =
  /secret|password|(token|credentials?|cookie|auth|authorization|(api|app|auth|access|admin|client|private|license|master|session|signing|encryption)[_-]?key|^key)([_-]?(\d+|value))?$/i;
const INNOCENT_WORD = /author(?!i[sz])|design|assign|signal|key(word|board|space)|tokenizer/gi;
const NAMES_A_PLACE = /(path|file|dir|credentials|url|host|domain)$/i;
/** A file's path, or a server's address with nothing after it. */
const PLACE = /^((~|\.{0,2}|[A-Z]:)([\\/][\w .@-]+)+|(https?:\/\/)?([\w-]+\.)+[a-z]+(:\d+)?\/?)$/;

/** A result or a reply loses each credential, so a value that is plainly data must not be taken for one by its name. */
function isCredential(name: string, value: string): boolean {
  if (SCHEME.test(value)) return true;
  if (!SENSITIVE.test(name.replace(INNOCENT_WORD, '')) || (NAMES_A_PLACE.test(name) && PLACE.test(value))) return false;
  return SURELY_SECRET.test(name) || !isPlainWords(value);
}

const withBareTokens = (values: readonly string[]): string[] =>
  values.flatMap((value) => [value, value.replace(SCHEME, '')]);

function scrubber(values: readonly string[], shortest: number): (text: string) => string {
  const spellings = values
    .filter((value) => value.length >= shortest)
    .flatMap((value) => {
      const escaped = JSON.stringify(value).slice(1, -1);
      return [value, escaped, escaped.replaceAll('/', '\\/'), encodeURIComponent(value)];
    })
    .sort((a, b) => b.length - a.length);
  return (text) => [...new Set(spellings)].reduce((rest, secret) => rest.replaceAll(secret, NOT_RECORDED), text);
}

/** Keeps what a model was configured with out of everything that is recorded. */
export class Secrets {
  /** Removes what is named like a credential. A reply may well hold other values by chance. */
  readonly fromReply: (text: string) => string;
  /** Removes every configured value. */
  readonly fromError: (text: string) => string;
  /** The same, but for values too short to tell from a header's own, such as a wait in seconds. */
  private readonly fromHeader: (text: string) => string;
  private readonly credentials: readonly string[];

  constructor(configured: readonly (readonly [name: string, value: string])[]) {
    this.credentials = withBareTokens(configured.flatMap(([name, value]) => (isCredential(name, value) ? value : [])));
    this.fromReply = scrubber(this.credentials, SHORTEST_IN_REPLIES);
    const all = withBareTokens(configured.map(([, value]) => value));
    this.fromError = scrubber(all, SHORTEST_IN_ERRORS);
    this.fromHeader = scrubber(all, SHORTEST_IN_REPLIES);
  }

  /**
   * Removes from what a model wrote only the credentials that it cannot have written by chance, and cannot have
   * read in the `conversation`, which is in history already. Anything else is the model's own text.
   */
  fromModel<Value>(written: Value, conversation: unknown): Value {
    const text = JSON.stringify(written);
    const holds = (json: string, value: string) => json.includes(JSON.stringify(value).slice(1, -1));
    const leaked = this.credentials.filter(
      (value) => !isPlainWords(value) && holds(text, value) && !holds(JSON.stringify(conversation), value),
    );
    if (leaked.length === 0) return written;
    const scrub = scrubber(leaked, SHORTEST_IN_REPLIES);
    return JSON.parse(text, (_key, inner: unknown) => (typeof inner === 'string' ? scrub(inner) : inner));
  }

  /** A text that is still being written, without an end that may be the beginning of a credential. */
  withoutOpening(text: string): string {
    const starts = this.credentials.flatMap((value) => {
      if (isPlainWords(value) || value.length < SHORTEST_IN_REPLIES) return [];
      let start = Math.max(0, text.length - value.length + 1);
      while (!value.startsWith(text.slice(start))) start++;
      return start;
    });
    return text.slice(0, Math.min(text.length, ...starts));
  }

  requestHeaders(headers: HeaderList): Record<string, string> {
    return this.headers(headers, isHarmlessHeader);
  }

  responseHeaders(headers: HeaderList): Record<string, string> {
    return this.headers(headers, (name) => !SENSITIVE.test(name));
  }

  url(sent: string): string {
    const { origin, pathname, searchParams } = new URL(sent);
    const query = [...searchParams.keys()].map((name) => `${name}=${NOT_RECORDED}`).join('&');
    return `${origin}${this.fromReply(pathname)}${query && `?${query}`}`;
  }

  private headers(headers: HeaderList, keep: (name: string) => boolean): Record<string, string> {
    return Object.fromEntries(
      [...headers].map(([name, value]) => [name, keep(name) ? this.fromHeader(value) : NOT_RECORDED]),
    );
  }
}
