import { readFileSync } from 'node:fs';
import { messageOf, UsageError } from '../basics/errors.js';

/** Reads a UTF-8 JSON file, with or without a byte order mark. */
export function readJsonFile(path: string): unknown {
  let bytes: Buffer;
  try {
    bytes = readFileSync(path);
  } catch (error) {
    throw new UsageError(`Cannot read ${path}: ${messageOf(error)}`);
  }
  try {
    return JSON.parse(new TextDecoder('utf-8', { fatal: true }).decode(bytes));
  } catch (error) {
    throw new UsageError(`${path} is not JSON in UTF-8: ${messageOf(error)}`);
  }
}
