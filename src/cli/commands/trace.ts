import { statSync, writeFileSync } from 'node:fs';
import { traceToHtml } from '../../trace/html-view.js';
import { requestBody } from '../../trace/request-body.js';
import { plain } from '../../trace/terminal.js';
import { traceToText } from '../../trace/text-view.js';
import { toTrace } from '../../trace/to-trace.js';
import type { Trace } from '../../trace/types.js';
import { loadCodecs } from '../codecs.js';
import { loadHistory } from '../histories.js';
import type { JsonFlag, ServerFlags } from '../options.js';
import { hasColor, print, printJson, tell } from '../output.js';
import { withClient } from '../server.js';

type Flags = ServerFlags & JsonFlag & { html?: string; full?: boolean; request?: number };

const isFile = (source: string): boolean =>
  /\.json$/i.test(source) || statSync(source, { throwIfNoEntry: false })?.isDirectory() === false;

async function tracesOf(sources: string[], flags: Flags): Promise<Trace[]> {
  const codecs = await loadCodecs(flags.codec);
  const fromFile = async (file: string) => toTrace(await loadHistory(file, codecs));
  if (sources.every(isFile)) return Promise.all(sources.map(fromFile));
  return withClient(flags, (client) =>
    Promise.all(sources.map((source) => (isFile(source) ? fromFile(source) : client.trace(source)))),
  );
}

export default async function trace(sources: string[], flags: Flags): Promise<void> {
  const traces = await tracesOf(sources, flags);
  const { html, request, full } = flags;
  if (html) {
    writeFileSync(html, traceToHtml(traces));
    tell(`Wrote ${html}`);
  } else if (request) {
    for (const body of traces.map((each) => requestBody(each, request)))
      print(process.stdout.isTTY ? plain(body) : body);
  } else if (flags.json) {
    printJson(traces.length === 1 ? traces[0] : traces);
  } else {
    print(traces.map((each) => traceToText(each, { full, color: hasColor(process.stdout) })).join('\n\n'));
  }
}
