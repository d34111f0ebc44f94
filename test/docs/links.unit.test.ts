import fs from 'node:fs';
import path from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/cli.js';
import { pagesIn, readPage } from '../support/docs.js';

const proseOf = (page) => readPage(page).replace(/^ *```.*?^ *```/gms, '');

/** The anchors that GitHub gives a page's headings. It numbers those that repeat. */
function anchorsOf(page) {
  const slugs = [...proseOf(page).matchAll(/^#+ (.*)/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/\]\(.*?\)|[^\p{L}\p{N}_ -]/gu, '')
      .replaceAll(' ', '-'),
  );
  return slugs.map((slug, index) => {
    const earlier = slugs.slice(0, index).filter((each) => each === slug).length;
    return earlier > 0 ? `${slug}-${earlier}` : slug;
  });
}

/** A page's relative links and pictures, whether they stand in the text or in a definition. */
function linksOf(page) {
  const prose = proseOf(page).replace(/`[^`]*`/g, '');
  return [...prose.matchAll(/(?:\]\(|^\[[^\]\n]+\]: +)([^\s)]+)/gm)]
    .map(([, link]) => link)
    .filter((link) => !/^[a-z]+:/.test(link))
    .map((link) => {
      const [target, anchor] = link.split('#');
      return { link, anchor, file: target ? path.join(path.dirname(page), target) : page };
    });
}

const isBroken = ({ file, anchor }) =>
  !fs.existsSync(path.join(ROOT, file)) || (anchor && file.endsWith('.md') && !anchorsOf(file).includes(anchor));

test('every relative link leads to a file, and to a heading in it', () => {
  const links = pagesIn().flatMap((page) => linksOf(page).map((each) => ({ page, ...each })));
  expect(links).toContainEqual(expect.objectContaining({ page: 'examples/refunds/README.md', file: 'docs/hooks.md' }));
  expect(links.filter(isBroken).map(({ page, link }) => `${page}: ${link}`)).toEqual([]);
});

test('the README lists every page of docs/', () => {
  const listed = linksOf('README.md').map(({ file }) => file);
  expect(pagesIn('docs')).toContain('docs/tutorial.md');
  expect(pagesIn('docs').filter((page) => !listed.includes(page))).toEqual([]);
});
