import { copyInto } from '../../archive/copy.js';
import { ArchiveFolder } from '../../archive/folder.js';
import { count } from '../../trace/wording.js';
import type { ServerFlags } from '../options.js';
import { colors, EXIT, print, tell, withProgress } from '../output.js';
import { withTemporal } from '../server.js';

const iso = (time: number) => new Date(time).toISOString();

export default (dir: string, flags: ServerFlags) =>
  withTemporal(flags, async (temporal) => {
    let hasLapsed = false;
    const { copied, had, gone } = await withProgress((show) =>
      copyInto(new ArchiveFolder(dir), temporal, {
        onProgress: ({ copied, had }) => (copied + had) % 50 === 0 && show(`${copied} copied, ${had} there already`),
        onLapse(from, until) {
          hasLapsed = true;
          const lost = `What closed between ${iso(from)} and ${iso(until)} may be lost`;
          tell(colors.yellow(`The last run of archive is longer ago than the namespace's retention. ${lost}.`));
        },
      }),
    );
    print(`Copied ${count(copied, 'execution')}. The archive had ${had} already.`);
    if (gone > 0) tell(colors.yellow(`Temporal deleted ${count(gone, 'execution')} before the copy was made.`));
    return hasLapsed ? EXIT.otherEnding : EXIT.finished;
  });
