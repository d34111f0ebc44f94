import { hash } from 'node:crypto';
import { html, raw } from 'hono/html';

export { html, raw };

/** Markup that is safe to insert. The `html` template escapes every other value. */
export type Html = ReturnType<typeof html>;

/** ISO 8601 as a person reads it: `2026-03-01 14:05:09 UTC`. */
export const dateOf = (iso: string): string => `${iso.slice(0, 10)} ${iso.slice(11, 19)} UTC`;

/** A whole document that loads nothing, posts only to its own origin, and runs no script but the one given. */
export function page(title: string, style: string, body: Html, script?: string): string {
  const scripts = script ? `'sha256-${hash('sha256', script, 'base64')}'` : "'none'";
  const policy = `default-src 'none'; style-src 'unsafe-inline'; script-src ${scripts}; form-action 'self'; base-uri 'none'`;
  return String(html`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="${raw(policy)}">
<title>${title}</title><style>${raw(style)}</style></head><body>
${body}${script && html`<script>${raw(script)}</script>`}</body></html>\n`);
}
