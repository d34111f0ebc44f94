import { statSync } from 'node:fs';
import { UsageError } from '../../basics/errors.js';
import { chainOf } from '../../history/chain.js';
import type { History } from '../../history/history.js';
import { traceToHtml } from '../../trace/html-view.js';
import { requestBody } from '../../trace/request-body.js';
import { plain } from '../../trace/terminal.js';
import { traceToText } from '../../trace/text-view.js';
import { toTrace } from '../../trace/to-trace.js';
import type { Trace } from '../../trace/types.js';
import { historyLoader } from '../histories.js';
import type { JsonFlag } from '../options.js';
import { hasColor, print, printJson, tell } from '../output.js';
import { pageWriter } from '../page-file.js';
import { type RecordFlags, withRecord } from '../record.js';

type Flags = RecordFlags &
  JsonFlag & { html?: string; full?: boolean; originals?: boolean; request?: number; runId?: string };

const isFile = (source: string): boolean =>
  /\.json$/i.test(source) || statSync(source, { throwIfNoEntry: false })?.isDirectory() === false;

async function tracesOf(sources: string[], flags: Flags): Promise<Trace[]> {
  if (flags.runId && (sources.length > 1 || sources.some(isFile))) {
    throw new UsageError('--run-id goes with one id, and with no file.');
  }
  const load = await historyLoader(flags);
  // The files of one run make one trace, which stands where the first of them was given.
  const runs = new Map<string | number, string | History[]>();
  for (const [index, source] of sources.entries()) {
    const history = isFile(source) ? await load(source) : undefined;
    const key = (history && chainOf(history)) ?? index;
    const others = runs.get(key);
    runs.set(key, history ? [...(Array.isArray(others) ? others : []), history] : source);
  }
  const given = [...runs.values()];
  if (given.every((run) => typeof run !== 'string')) return given.map(toTrace);
  return withRecord(flags, (client) =>
    Promise.all(given.map((run) => (typeof run === 'string' ? client.trace(run, flags.runId) : toTrace(run)))),
  );
}

export default async function trace(sources: string[], flags: Flags): Promise<void> {
  if (flags.originals && !flags.html)
    throw new UsageError('--originals goes with --html. The other views hide nothing.');
  const { html, request, full, originals } = flags;
  const writePage = html && (await pageWriter(html));
  const traces = await tracesOf(sources, flags);
  if (writePage) {
    writePage(traceToHtml(traces, { originals }));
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
