import { once } from 'node:events';
import http from 'node:http';
import { json } from 'node:stream/consumers';
import { OTLPTraceExporter } from '@opentelemetry/exporter-trace-otlp-http';
import { BatchSpanProcessor, NodeTracerProvider } from '@opentelemetry/sdk-trace-node';

const plain = (attributes = []) =>
  Object.fromEntries(attributes.map(({ key, value }) => [key, value.stringValue ?? Number(value.intValue)]));

/** Registers an app's SDK, which exports by OTLP to a receiver on loopback. */
export async function collect(options) {
  const received = [];
  const server = http.createServer(async (request, response) => {
    const { resourceSpans } = await json(request);
    for (const span of resourceSpans.flatMap((each) => each.scopeSpans).flatMap((each) => each.spans)) {
      const events = span.events.map((event) => plain(event.attributes));
      received.push({ ...span, attributes: plain(span.attributes), events });
    }
    response.end('{}');
  });
  await once(server.listen(0, '127.0.0.1').unref(), 'listening');
  const exporter = new OTLPTraceExporter({ url: `http://127.0.0.1:${server.address().port}/v1/traces` });
  const processor = new BatchSpanProcessor(exporter, { maxQueueSize: 100_000 });
  const provider = new NodeTracerProvider({ ...options, spanProcessors: [processor] });
  provider.register();
  let flushed = Promise.resolve();
  /** Every span so far, or those in the traces of one run. */
  async function spans(id) {
    flushed = flushed.then(() => provider.forceFlush()).then(() => exporter.forceFlush());
    await flushed;
    const own = received.filter((span) => span.attributes['gen_ai.conversation.id'] === id);
    return id ? received.filter((span) => own.some(({ traceId }) => traceId === span.traceId)) : received;
  }
  return { processor, spans };
}
