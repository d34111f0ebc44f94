import { statSync, writeFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { messageOf, UsageError } from '../basics/errors.js';

/** How a trace page of any release begins, and the data that it ends with. */
const PAGE_START =
  /^<!doctype html>\s*<html lang="en"><head>.{0,200}"Content-Security-Policy" content="default-src 'none'/s;
const PAGE_DATA = '<script type="application/json" id="data">';

async function holdsOtherThanPage(file: string): Promise<boolean> {
  const found = statSync(file, { throwIfNoEntry: false });
  // A device or a pipe, such as /dev/stdout, has nothing to lose.
  if (!found?.isFile() || found.size === 0) return false;
  const bytes = await readFile(file);
  return !PAGE_START.test(bytes.toString('utf8', 0, 500)) || !bytes.includes(PAGE_DATA);
}

/**
 * Gives the function that writes a trace page to `file`, and refuses a file that holds anything but an earlier page.
 * With the page's name forgotten, `--html` takes the first history for it.
 */
export async function pageWriter(file: string): Promise<(page: string) => void> {
  const cannotWrite = (error: unknown): never => {
    throw new UsageError(`Cannot write ${file}: ${messageOf(error)}`);
  };
  if (await holdsOtherThanPage(file).catch(cannotWrite)) {
    throw new UsageError(
      `${file} exists and is no trace page, so it is left alone. Give --html the name of a new file.`,
    );
  }
  return (page) => {
    try {
      writeFileSync(file, page);
    } catch (error) {
      cannotWrite(error);
    }
  };
}
