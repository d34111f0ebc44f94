// What any test may use, with or without a server.
import { randomUUID } from 'node:crypto';
import fs from 'node:fs';
import path from 'node:path';
import * as lv from 'loop-veto';
import { inject, vi } from 'vitest';
import { z } from 'zod';
import { shop } from './shop.js';

export const unique = (prefix) => `${prefix}-${randomUUID().slice(0, 8)}`;
export const until = (holds) => vi.waitUntil(holds, { timeout: 240_000, interval: 50 });
export const scratchFolder = () => fs.mkdtempSync(path.join(inject('scratch'), 'test-'));
export const agentOf = (recipe) => shop({ ...lv, z }, recipe);

/** A promise with its `resolve` beside it. */
export function gate() {
  let open = null;
  return Object.assign(
    new Promise((resolve) => {
      open = resolve;
    }),
    { open },
  );
}
