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

const OPENAI_HOST = /(^|\.)api\.openai\.com$/;
const AZURE_HOST = /\.((openai|cognitiveservices|services\.ai)\.azure|api\.cognitive\.microsoft)\.(com|us|cn)$/;

/** OpenAI serves its models itself, from one host for each region, and through Azure. */
export const isOpenAiOrAzure = ({ baseUrl }: Endpoint): boolean =>
  [OPENAI_HOST, AZURE_HOST].some((host) => host.test(new URL(baseUrl).hostname));

/** The `openai` package sends these headers by itself. They are read here only to keep them out of the record. */
function headersInEnvironment(): [string, string][] {
  const { OPENAI_CUSTOM_HEADERS = '', OPENAI_ORG_ID = '', OPENAI_PROJECT_ID = '' } = process.env;
  const custom = [...OPENAI_CUSTOM_HEADERS.matchAll(/^([^:\n]*):(.*)$/gm)];
  return [
    ...custom.map(([, name = '', value = '']): [string, string] => [name.trim(), value.trim()]),
    ['openai-organization', OPENAI_ORG_ID.trim()],
    ['openai-project', OPENAI_PROJECT_ID.trim()],
  ];
}

/** No message here repeats a value, since any of them may be a secret. */
export function endpointOf(options: EndpointOptions): Endpoint {
  const given = options.baseUrl ?? (process.env.OPENAI_BASE_URL?.trim() || 'https://api.openai.com/v1');
  const apiKey = (options.apiKey ?? process.env.OPENAI_API_KEY)?.trim();
  const url = URL.canParse(given) ? new URL(given) : undefined;
  if (!url?.protocol.startsWith('http')) {
    throw new UsageError('The base URL must be an http or https URL, such as http://127.0.0.1:11434/v1.');
  }
  if (!apiKey && OPENAI_HOST.test(url.hostname)) {
    throw new UsageError(
      'No API key. Set OPENAI_API_KEY, or give a local endpoint with OPENAI_BASE_URL or --base-url.',
    );
  }

  const login = [url.username, url.password].map(decodeURIComponent);
  const basic = url.username && `Basic ${Buffer.from(login.join(':')).toString('base64')}`;
  const headers = { authorization: basic || (apiKey ? `Bearer ${apiKey}` : null), ...options.headers };
  const sent = [...headersInEnvironment(), ...Object.entries(headers)].flatMap(([name, value]) =>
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
