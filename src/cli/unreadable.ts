import { describeUnreadable, type OnUnreadable } from '../history/unreadable.js';
import { oneLine } from '../trace/terminal.js';
import { colors, tell } from './output.js';

export const onUnreadable: OnUnreadable = (unreadable) =>
  tell(colors.yellow(oneLine(describeUnreadable(unreadable), Infinity)));
