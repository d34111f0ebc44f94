// Needs Chromium: CHROMIUM_PATH, or `chromium` on PATH. SCREENSHOTS names a folder to save pictures in.
import { execFileSync } from 'node:child_process';
import path from 'node:path';
import { chromium } from 'playwright-core';
import { afterAll } from 'vitest';

const browser = await chromium.launch({
  executablePath: process.env.CHROMIUM_PATH ?? execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
  args: ['--disable-background-networking', '--disable-component-update', '--disable-quic'],
});
afterAll(() => browser.close());

/** Opens a page that can reach loopback only. `outside` lists what else it asked for. */
export async function open(url, options) {
  const page = await browser.newPage({ viewport: { width: 1280, height: 900 }, ...options });
  const outside = [];
  await page.route(
    ({ hostname, protocol }) => protocol.startsWith('http') && hostname !== '127.0.0.1',
    (route) => outside.push(route.request().url()) && route.abort(),
  );
  await page.goto(url);
  return { page, outside };
}

export const shoot = (page, name, options) =>
  process.env.SCREENSHOTS && page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`), ...options });

/** How many pixels the page is wider than its window. */
export const overflowOf = (page) => page.evaluate(() => document.documentElement.scrollWidth - window.innerWidth);
