// The files in fixtures/histories. A run has a history for each execution, a trace, and perhaps the tools' own record.
import fs from 'node:fs';
import path from 'node:path';
import { gunzipSync } from 'node:zlib';
import { readHistoryFile } from 'loop-veto/client';
import { scratchFolder } from '../support/lab.js';

export const FIXTURES = path.join(import.meta.dirname, '../fixtures');
/** A copy of the recorded files, with the large ones unpacked. */
export const HISTORIES = scratchFolder();
fs.cpSync(`${FIXTURES}/histories`, HISTORIES, { recursive: true });
const endingIn = (suffix) =>
  fs
    .readdirSync(HISTORIES, { recursive: true })
    .filter((name) => name.endsWith(suffix))
    .map((name) => `${HISTORIES}/${name}`);
for (const file of endingIn('.gz')) fs.writeFileSync(file.replace(/\.gz$/, ''), gunzipSync(fs.readFileSync(file)));

export const readJson = (file) => JSON.parse(fs.readFileSync(file, 'utf8'));
export const nameOf = (file) => path.relative(HISTORIES, file);
export const startOf = ({ events }) => events[0].workflowExecutionStartedEventAttributes;

export const files = endingIn('.json');
/** The first file of each run. Those of its later executions have a number, as in `errand.2.json`. */
export const traced = files.filter((file) => !/(ledger|\.\d+)\.json$/.test(file));
export const runsOf = (agent) => traced.filter((file) => startOf(readJson(file)).workflowType.name === agent);

/** Oldest first. */
export function executionsOf(first) {
  const { length } = files.filter((file) => file.replace(/\.\d+\.json$/, '.json') === first);
  return Array.from({ length }, (_, n) => readHistoryFile(n === 0 ? first : first.replace(/json$/, `${n + 1}.json`)));
}

/** What reached the tools in a run, with the first attempt alone of each call. */
export const ranIn = (first) =>
  readJson(first.replace(/json$/, 'ran')).filter((call, _, all) => call === all.find(({ key }) => key === call.key));
