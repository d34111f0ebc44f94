import { BASE_STYLE } from '../../trace/html-assets.js';

export const STYLE = `${BASE_STYLE}
body { max-width: 920px; font-size: 15px; overflow-wrap: anywhere }
h2 { margin: 0; font-size: 17px }
h3 { margin: 0 0 4px; font-size: 13px; color: var(--soft) }
p { margin: 0 0 10px }
header, nav, .line, .answers { display: flex; flex-wrap: wrap; gap: 8px 16px; align-items: center }
header, .line, .pager { justify-content: space-between }
header, .card, .notice { margin-bottom: 16px }
header nav a { padding: 8px 2px; font-weight: 600; text-decoration: none }
header nav [aria-current] { color: var(--ink); box-shadow: 0 2px var(--ink) }
.soft, dt { color: var(--soft) }
.card, .notice { padding: 14px 16px; background: var(--card); border: 1px solid var(--line); border-radius: 10px }
.notice { border-left: 4px solid var(--good) }
.notice[role=alert] { border-left-color: var(--bad) }
article .line { margin-bottom: 6px }
.agents { padding-block: 8px }
.agents .line { padding: 4px 0 }
.columns { display: grid; grid-template-columns: repeat(auto-fit, minmax(min(280px, 100%), 1fr)); gap: 12px 24px; margin-bottom: 14px }
dl { display: grid; grid-template-columns: fit-content(40%) minmax(0, 1fr); gap: 2px 14px; margin: 0 0 8px; align-content: start }
dd { margin: 0; white-space: pre-wrap; unicode-bidi: isolate }
.conversation dd { max-height: 14em; overflow-y: auto }
button, .answers summary { min-height: 40px; padding: 8px 16px; border: 1px solid var(--soft); border-radius: 8px;
  background: var(--card); color: inherit; font: inherit; font-weight: 600 }
button, summary { cursor: pointer }
summary { padding: 4px 0 }
.go, .stop { border-color: transparent; color: var(--card); background: var(--good) }
.stop { background: var(--bad) }
.answers { gap: 8px; margin-bottom: 10px }
.answers details[open] { flex-basis: 100%; min-width: 0 }
/* While a person edits or denies, the button that approves the call as it stands would be a trap. */
.answers:has([open]) > form { display: none }
.answers summary { width: fit-content }
details form { padding: 10px 0 }
label { display: block; max-width: 520px; margin-bottom: 10px }
input:not([type=checkbox]), textarea, select { display: block; width: 100%; padding: 8px; border: 1px solid var(--soft);
  border-radius: 6px; background: var(--card); color: inherit; font: inherit; font-size: 16px }
fieldset { min-width: 0; margin: 0 0 10px; padding: 8px; border: 1px solid var(--line); border-radius: 8px }
footer { font-size: 13px }
`;
