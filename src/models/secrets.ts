export const NOT_RECORDED = 'not recorded';

const SENSITIVE = /auth|cookie|key|token(?!s)|secret|sig|session|credential|password/i;
const HARMLESS_REQUEST_HEADER = /^(accept|content-type|user-agent|x-stainless-.*)$/;
/** Shorter values, such as the "none" given to local servers, would match ordinary words. */
const SHORTEST_IN_REPLIES = 8;
const SHORTEST_IN_ERRORS = 4;

function scrubber(values: readonly string[], shortest: number): (text: string) => string {
  const spellings = values
    .flatMap((value) => [value, value.replace(/^(bearer|basic) /i, '')])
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

  constructor(configured: readonly (readonly [name: string, value: string])[]) {
    const sensitive = configured.filter(([name]) => SENSITIVE.test(name));
    this.fromReply = scrubber(
      sensitive.map(([, value]) => value),
      SHORTEST_IN_REPLIES,
    );
    this.fromError = scrubber(
      configured.map(([, value]) => value),
      SHORTEST_IN_ERRORS,
    );
  }

  requestHeaders(headers: Headers): Record<string, string> {
    return this.headers(headers, (name) => HARMLESS_REQUEST_HEADER.test(name));
  }

  responseHeaders(headers: Headers): Record<string, string> {
    return this.headers(headers, (name) => !SENSITIVE.test(name));
  }

  url(sent: string): string {
    const { origin, pathname, searchParams } = new URL(sent);
    const query = [...searchParams.keys()].map((name) => `${name}=${NOT_RECORDED}`).join('&');
    return `${origin}${this.fromReply(pathname)}${query && `?${query}`}`;
  }

  private headers(headers: Headers, keep: (name: string) => boolean): Record<string, string> {
    return Object.fromEntries(
      [...headers].map(([name, value]) => [name, keep(name) ? this.fromReply(value) : NOT_RECORDED]),
    );
  }
}
