import { messageOf, UsageError } from '../../basics/errors.js';
import { Secrets } from '../secrets.js';

export interface EndpointOptions {
  /** If it is left out: `OPENAI_BASE_URL`, or else OpenAI's. Undefined, as from an unset variable, is refused. */
  baseUrl?: string | undefined;
  /**
   * If it is left out, `OPENAI_API_KEY` is sent to OpenAI and to the server of `OPENAI_BASE_URL`, and to no other.
   * An explicit undefined sends no key.
   */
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

const OPENAI = 'https://api.openai.com/v1';
const OPENAI_HOST = /(^|\.)api\.openai\.com$/;
const AZURE_HOST = /\.((openai|cognitiveservices|services\.ai)\.azure|api\.cognitive\.microsoft)\.(com|us|cn)$/;

/** OpenAI serves its models itself, from one host for each region, and through Azure. */
export const isOpenAiOrAzure = ({ baseUrl }: Endpoint): boolean =>
  [OPENAI_HOST, AZURE_HOST].some((host) => host.test(new URL(baseUrl).hostname));

/** The `openai` package sends these headers by itself, to any host. */
function headersInEnvironment(): [string, string][] {
  const { OPENAI_CUSTOM_HEADERS = '', OPENAI_ORG_ID = '', OPENAI_PROJECT_ID = '' } = process.env;
  const custom = [...OPENAI_CUSTOM_HEADERS.matchAll(/^([^:\n]*):(.*)$/gm)];
  return [
    ...custom.map(([, name = '', value = '']): [string, string] => [name.trim(), value.trim()]),
    ['openai-organization', OPENAI_ORG_ID.trim()],
    ['openai-project', OPENAI_PROJECT_ID.trim()],
  ];
}

/** Whether the environment's key and headers are meant for this server. */
const isEnvironments = (url: URL, named: string): boolean =>
  OPENAI_HOST.test(url.hostname) || (URL.canParse(named) && new URL(named).origin === url.origin);

/**
 * `defaultUrl` is the endpoint that the environment's key is for. No message here repeats a value, since any of them
 * may be a secret.
 */
export function endpointOf(
  options: EndpointOptions,
  defaultUrl = process.env.OPENAI_BASE_URL?.trim() || OPENAI,
): Endpoint {
  if ('baseUrl' in options && options.baseUrl === undefined) {
    throw new UsageError('`baseUrl` is undefined. Give a URL, or leave the option out for the default endpoint.');
  }
  const given = options.baseUrl ?? defaultUrl;
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url?.protocol.startsWith('http')) {
    throw new UsageError('The base URL must be an http or https URL, such as http://127.0.0.1:11434/v1.');
  }
  const inherits = isEnvironments(url, defaultUrl);
  const apiKey = (inherits && !('apiKey' in options) ? process.env.OPENAI_API_KEY : options.apiKey)?.trim();
  if (!apiKey && OPENAI_HOST.test(url.hostname)) {
    throw new UsageError(
      'apiKey' in options
        ? "`apiKey` is empty or undefined, and OpenAI's endpoint needs a key."
        : 'No API key. Set OPENAI_API_KEY, or give a local endpoint with OPENAI_BASE_URL or --base-url.',
    );
  }

  const login = [url.username, url.password].map(decodeURIComponent);
  const basic = url.username && `Basic ${Buffer.from(login.join(':')).toString('base64')}`;
  const inherited = headersInEnvironment();
  const headers = {
    ...(!inherits && Object.fromEntries(inherited.map(([name]) => [name.toLowerCase(), null]))),
    authorization: basic || (apiKey ? `Bearer ${apiKey}` : null),
    ...options.headers,
  };
  const sent = [...inherited, ...Object.entries(headers)].flatMap(([name, value]) =>
    value ? [[name, value] as const] : [],
  );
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
