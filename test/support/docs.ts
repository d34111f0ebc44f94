import fs from 'node:fs';
import path from 'node:path';
import { ROOT } from './cli.js';

/** What is installed, built or hidden, and so holds no page of ours. */
const NOT_OURS = /^(\.|node_modules$|dist$)/;

/** Every Markdown file in a folder and below it, by its path from the root. */
export const pagesIn = (folder = '.') =>
  fs.readdirSync(path.join(ROOT, folder), { withFileTypes: true }).flatMap((entry) => {
    const file = path.join(folder, entry.name);
    if (NOT_OURS.test(entry.name)) return [];
    if (entry.isDirectory()) return pagesIn(file);
    return file.endsWith('.md') ? [file] : [];
  });

export const readPage = (page) => fs.readFileSync(path.join(ROOT, page), 'utf8');

export const blocksOf = (page, language) =>
  [...readPage(page).matchAll(/^```(\w*)\n(.*?)^```/gms)].flatMap(([, tag, code]) => (tag === language ? [code] : []));

/** The path with which a block begins, as in `// credits/tools.ts`. */
export const pathOf = (code) => /^\/\/ (\w+\/\w+\.ts)\n/.exec(code)?.[1];
