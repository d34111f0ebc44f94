import { messageOf, UsageError } from '../../basics/errors.js';
import { Secrets } from '../secrets.js';

export interface EndpointOptions {
  /** Default: `OPENAI_BASE_URL`, or else OpenAI's. */
  baseUrl?: string | undefined;
  /** Default: `OPENAI_API_KEY`. Only OpenAI's own endpoint is known to need one. */
  apiKey?: string | undefined;
  /** Sent with each request. Their values are never recorded. */
  headers?: Record<string, string> | undefined;
}

export interface Endpoint {
  baseUrl: string;
  query: Record<string, string>;
  /** Null removes a header that the `openai` package would send. */
  headers: Record<string, string | null>;
  secrets: Secrets;
}

/** No message here repeats a value, since any of them may be a secret. */
export function endpointOf(options: EndpointOptions): Endpoint {
  const given = options.baseUrl ?? (process.env.OPENAI_BASE_URL?.trim() || 'https://api.openai.com/v1');
  const apiKey = (options.apiKey ?? process.env.OPENAI_API_KEY)?.trim();
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url?.protocol.startsWith('http')) {
    throw new UsageError('The base URL must be an http or https URL, such as http://127.0.0.1:11434/v1.');
  }
  if (!apiKey && url.hostname === 'api.openai.com') {
    throw new UsageError(
      'No API key. Set OPENAI_API_KEY, or give a local endpoint with OPENAI_BASE_URL or --base-url.',
    );
  }

  const login = [url.username, url.password].map(decodeURIComponent);
  const basic = url.username && `Basic ${Buffer.from(login.join(':')).toString('base64')}`;
  const headers = { authorization: basic || (apiKey ? `Bearer ${apiKey}` : null), ...options.headers };
  const sent = Object.entries(headers).flatMap(([name, value]) => (value ? [[name, value] as const] : []));
  const secrets = new Secrets([
    ...sent,
    ...url.searchParams,
    ['key', apiKey ?? ''],
    ['password', login[1] || (login[0] ?? '')],
  ]);
  for (const [name, value] of sent) {
    try {
      new Headers([[name, value]]);
    } catch (error) {
      throw new UsageError(`The header ${name} cannot be sent: ${secrets.fromError(messageOf(error))}`);
    }
  }
  return { baseUrl: url.origin + url.pathname, query: Object.fromEntries(url.searchParams), headers, secrets };
}
