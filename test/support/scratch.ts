// Makes the folder in which tests put their files, and removes it afterwards.
import fs from 'node:fs';
import os from 'node:os';
import path from 'node:path';

export default function setup({ provide }) {
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'loop-veto-test-'));
  provide('scratch', scratch);
  return () => fs.rmSync(scratch, { recursive: true, force: true });
}
