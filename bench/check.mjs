// How many tries a second `check` makes on each example. Usage: npm run bench:check
import { execFileSync } from 'node:child_process';

const SECONDS = 10;
const cli = new URL('../dist/esm/cli/main.js', import.meta.url).pathname;

for (const name of ['refunds', 'starter', 'airline']) {
  const folder = new URL(`../examples/${name}`, import.meta.url).pathname;
  const rates = [1, 2, 3].map((seed) => {
    const args = [cli, 'check', folder, '--for', `${SECONDS}s`, '--seed', String(seed), '--json'];
    return Math.round(JSON.parse(execFileSync(process.execPath, args)).tries / SECONDS);
  });
  const [least, median, most] = rates.sort((a, b) => a - b);
  console.log(`${name}: ${median} tries a second (${least} to ${most})`);
}
