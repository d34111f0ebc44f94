import type { OpenAI } from 'openai';
import { LONGEST_TIMER_MS } from '../deadline.js';
import type { Endpoint } from './endpoint.js';
import type { Recorder } from './recorder.js';

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;
const clients = new WeakMap<Endpoint, Promise<OpenAI>>();

/** The options of a request that `recorder` is to send. The package hands `fetchOptions` on to its `fetch`. */
export function recordedBy(recorder: Recorder): Pick<OpenAI.RequestOptions, 'fetchOptions'> {
  const fetchOptions: object = { recorder };
  return { fetchOptions };
}

const fetchByRecorder = (url: string | URL | Request, init: RequestInit & { recorder?: Recorder } = {}) =>
  init.recorder?.fetch(url, init) ?? fetch(url, init);

/** One client serves all requests to an endpoint. The packages load with the first request, to keep start-up short. */
export function clientOf(endpoint: Endpoint): Promise<OpenAI> {
  const client = clients.get(endpoint) ?? newClient(endpoint);
  clients.set(endpoint, client);
  return client;
}

async function newClient({ baseUrl, query, headers }: Endpoint): Promise<OpenAI> {
  const [{ OpenAI }, { EnvHttpProxyAgent }] = await Promise.all([import('openai'), import('undici')]);
  // A proxy cannot reach this machine's loopback address.
  const direct = LOOPBACK.test(new URL(baseUrl).hostname) && { httpProxy: '', httpsProxy: '' };
  const fetchOptions: object = {
    // Node's own dispatcher ignores `HTTPS_PROXY`, and gives up after 300 seconds whatever the model's timeout is.
    dispatcher: new EnvHttpProxyAgent({ headersTimeout: 0, bodyTimeout: 0, ...direct }),
    // A redirect would carry the conversation, and any key in a header of ours, to another host.
    redirect: 'manual',
  };
  return new OpenAI({
    // The package insists on a key. The one that is sent is in `headers`.
    apiKey: 'unused',
    baseURL: baseUrl,
    defaultQuery: query,
    defaultHeaders: headers,
    fetch: fetchByRecorder,
    fetchOptions,
    // The signal carries the deadline, and Temporal retries.
    timeout: LONGEST_TIMER_MS,
    maxRetries: 0,
    logLevel: 'off',
  });
}
