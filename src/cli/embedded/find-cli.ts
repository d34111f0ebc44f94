import { execFile } from 'node:child_process';
import fs from 'node:fs';
import path from 'node:path';
import { promisify } from 'node:util';
import { messageOf, UsageError } from '../../basics/errors.js';
import packagePaths from '../../files/package-paths.cjs';

const isFile = (file: string) => fs.existsSync(file) && fs.statSync(file).isFile();

const onPath = (name: string): string | undefined =>
  process.env.PATH?.split(path.delimiter)
    .map((folder) => path.resolve(folder, name))
    .find(isFile);

/** Each puts the program somewhere in `folder` and says where. */
async function fromCondaForge(folder: string): Promise<string> {
  if (!onPath('micromamba')) throw new Error('micromamba is not on PATH');
  const prefix = path.join(folder, 'conda');
  await promisify(execFile)('micromamba', ['create', '-qy', '-p', prefix, '-c', 'conda-forge', 'temporalio-cli']);
  return path.join(prefix, 'bin', 'temporal');
}

async function fromTheSdk(downloadDir: string): Promise<string> {
  const { TestWorkflowEnvironment } = await import('@temporalio/testing');
  const executable = { type: 'cached-download', downloadDir } as const;
  await (await TestWorkflowEnvironment.createLocal({ server: { executable } })).teardown();
  return path.join(downloadDir, fs.readdirSync(downloadDir).find((name) => name.startsWith('temporal')) ?? '');
}

/** The Temporal CLI, fetched into the cache if this machine has none. */
export async function findTemporalCli(tell: (news: string) => void): Promise<string> {
  const named = process.env.TEMPORAL_CLI_PATH;
  if (named && !isFile(named)) throw new UsageError(`TEMPORAL_CLI_PATH names ${named}, which is no file.`);
  const cached = path.join(packagePaths.cache(), 'temporal');
  const found = named || onPath('temporal') || (isFile(cached) && cached);
  if (found) return found;

  tell(`Fetching the Temporal CLI into ${packagePaths.cache()}. This happens once.`);
  const failures: string[] = [];
  for (const fetchInto of [fromCondaForge, fromTheSdk]) {
    let folder: string | undefined;
    try {
      fs.mkdirSync(packagePaths.cache(), { recursive: true });
      folder = fs.mkdtempSync(`${cached}-`);
      fs.renameSync(await fetchInto(folder), cached);
      return cached;
    } catch (error) {
      failures.push(messageOf(error).split('\n')[0]?.slice(0, 200) ?? '');
    } finally {
      if (folder) fs.rmSync(folder, { recursive: true, force: true });
    }
  }
  throw new Error(
    `The Temporal CLI was not found and could not be fetched (${[...new Set(failures)].join('; ')}). Install it as ` +
      'https://docs.temporal.io/cli describes, then put it on PATH or set TEMPORAL_CLI_PATH.',
  );
}
