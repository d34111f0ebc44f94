import pc from 'picocolors';
import { plain } from '../trace/terminal.js';

/** Exit statuses. */
export const EXIT = { finished: 0, broken: 1, usage: 2, otherEnding: 3 } as const;

export const hasColor = (stream: NodeJS.WriteStream): boolean => Boolean(stream.isTTY) && stream.hasColors();

/** For stderr. */
export const colors = pc.createColors(hasColor(process.stderr));

export const atTerminal = (): boolean => Boolean(process.stdin.isTTY && process.stderr.isTTY);

/** Results go to stdout. */
export const print = (text: string): void => void process.stdout.write(`${text}\n`);

/** JSON escapes are the same as ours, so the value is unchanged. */
export const printJson = (value: unknown): void => print(plain(JSON.stringify(value, null, 2)));

/** Progress and errors go to stderr. */
export const tell = (text: string): void => void process.stderr.write(`${text}\n`);

/** At a terminal, `show` rewrites one line, which is gone once the work is done. */
export async function withProgress<Result>(work: (show: (line: string) => void) => Promise<Result>): Promise<Result> {
  const show = (line: string) => void (process.stderr.isTTY && process.stderr.write(`\r\x1b[K${line}`));
  return work(show).finally(() => show(''));
}

/** Cells must be safe to print, and on one line. */
export function printTable(header: readonly string[], rows: readonly (readonly string[])[], ifEmpty: string): void {
  if (rows.length === 0) {
    tell(ifEmpty);
    return;
  }
  const widths = header.map((title, column) =>
    rows.reduce((most, row) => Math.max(most, row[column]?.length ?? 0), title.length),
  );
  for (const row of [header, ...rows])
    print(
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('  ')
        .trimEnd(),
    );
}

/** A word that can be pasted into a shell. */
export const shellWord = (word: string): string =>
  /^[\w./][\w./#:@=-]*$/.test(word) ? word : `'${plain(word).replaceAll("'", "'\\''")}'`;
