// An archive on disk. Each workflow id has a folder, in which an execution is `<run id>.json`, its history, and
// `<run id>.info`, what a list shows of it. The history is written last, so an execution is there whole or not at all.
import { hash, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import fs from 'node:fs/promises';
import path from 'node:path';
import { z } from 'zod';
import { parseOrRefuse } from '../api/schema.js';
import { messageOf, UsageError } from '../basics/errors.js';
import { parseJson } from '../basics/json.js';
import type { WorkflowInfo } from '../history/describe.js';
import type { History } from '../history/history.js';
import { isOpen } from '../history/status.js';
import { HISTORY_JSON, INFO_JSON } from './proto-json.js';

export type Info = NonNullable<WorkflowInfo>;

const STATE_FILE = 'archive.state';
/** Marks the copy of a record that is still open. Its closed form takes its place. */
const OPEN = '.open';

const stateSchema = z.object({
  namespace: z.string(),
  /** The archive has all that closed between these times, in milliseconds since the epoch. Absent until a pass ends. */
  complete: z.object({ from: z.number(), until: z.number() }).optional(),
});
export type ArchiveState = z.output<typeof stateSchema>;

const orNothing = (error: NodeJS.ErrnoException) =>
  error.code === 'ENOENT' || error.code === 'ENOTDIR' ? undefined : Promise.reject(error);

/** Another pass may write the same file at the same time, and either may be cut off. */
async function writeWhole(file: string, text: string): Promise<void> {
  const partial = `${file}.${randomUUID()}.partial`;
  await fs.writeFile(partial, text, { flush: true, mode: 0o600 });
  await fs.rename(partial, file).catch((error: unknown) => existsSync(file) || Promise.reject(error));
}

export class ArchiveFolder {
  constructor(readonly root: string) {}

  /** Undefined if nothing has been archived here. */
  async state(): Promise<ArchiveState | undefined> {
    const file = path.join(this.root, STATE_FILE);
    const text = await fs.readFile(file, 'utf8').catch(orNothing);
    return text === undefined ? undefined : parseOrRefuse(file, stateSchema, parseJson(text));
  }

  /** The state of a folder that has to be an archive. */
  async expect(): Promise<ArchiveState> {
    const state = await this.state();
    if (state) return state;
    throw new UsageError(`${this.root} is no archive. \`loop-veto archive\` makes one.`);
  }

  async setState(state: ArchiveState): Promise<void> {
    await fs.mkdir(this.root, { recursive: true });
    await writeWhole(path.join(this.root, STATE_FILE), JSON.stringify(state));
  }

  /** Whether the archive has the execution in this state, open or closed. */
  has(info: Info): boolean {
    return existsSync(`${this.stemOf(info)}.json`);
  }

  async add(info: Info, history: History): Promise<void> {
    const stem = this.stemOf(info);
    await fs.mkdir(path.dirname(stem), { recursive: true });
    await writeWhole(`${stem}.info`, INFO_JSON.write(info));
    await writeWhole(`${stem}.json`, HISTORY_JSON.write(history));
    if (!isOpen(info)) await this.removeFiles(info, (name) => name.includes(OPEN) || name.endsWith('.partial'));
  }

  async remove(info: Info): Promise<void> {
    // The history goes first, and what says whose it is last.
    await this.removeFiles(info, (name) => !name.endsWith('.info'));
    await this.removeFiles(info, () => true);
    await fs.rmdir(path.dirname(this.stemOf(info))).catch(() => {});
  }

  /** The names of the workflows' folders, in order. */
  async folders(): Promise<string[]> {
    const entries = await fs.readdir(this.root, { withFileTypes: true });
    return entries.flatMap((entry) => (entry.isDirectory() ? entry.name : [])).sort();
  }

  executionsOf(id: string): Promise<Info[]> {
    return this.executionsIn(folderNameOf(id));
  }

  async executionsIn(folder: string): Promise<Info[]> {
    const names = new Set(await fs.readdir(path.join(this.root, folder)).catch(orNothing));
    const stems = [...names].flatMap((name) => (name.endsWith('.json') ? name.slice(0, -'.json'.length) : []));
    const current = stems.filter((stem) => !stem.endsWith(OPEN) || !stems.includes(stem.slice(0, -OPEN.length)));
    return Promise.all(current.map((stem) => read(path.join(this.root, folder, `${stem}.info`), INFO_JSON.read)));
  }

  history(info: Info): Promise<History> {
    return read(`${this.stemOf(info)}.json`, HISTORY_JSON.read);
  }

  private stemOf(info: Info): string {
    const { workflowId, runId } = info.execution ?? {};
    return path.join(this.root, folderNameOf(workflowId ?? ''), `${safe(runId ?? '')}${isOpen(info) ? OPEN : ''}`);
  }

  private async removeFiles(info: Info, isWanted: (name: string) => boolean): Promise<void> {
    const folder = path.dirname(this.stemOf(info));
    for (const name of (await fs.readdir(folder).catch(orNothing)) ?? []) {
      const isOwn = name.startsWith(`${safe(info.execution?.runId ?? '')}.`);
      if (isOwn && isWanted(name)) await fs.rm(path.join(folder, name), { force: true });
    }
  }
}

const safe = (text: string): string => text.replace(/[^\w-]+/g, '_');
/** The hash tells apart ids that differ only in case, in signs or in their ends. */
const folderNameOf = (id: string): string => `${safe(id).slice(0, 80)}.${hash('sha256', id).slice(0, 16)}`;

async function read<Value>(file: string, parse: (text: string) => Value): Promise<Value> {
  try {
    return parse(await fs.readFile(file, 'utf8'));
  } catch (error) {
    throw new UsageError(`The archive's file ${file} cannot be read: ${messageOf(error)}`);
  }
}
