import { defineAgent, veto } from 'loop-veto';
import { z } from 'zod';

// The server has a dozen tools. The model is offered these two, in our words.
export default defineAgent({
  name: 'notes',
  instructions: 'You keep notes in files. Paths are relative. Write new notes under drafts/.',
  tools: {
    read_text_file: { description: 'Read a note.', input: z.object({ path: z.string() }), effect: 'read' },
    write_file: { description: 'Write a note.', input: z.object({ path: z.string(), content: z.string() }) },
  },
  hooks: [
    {
      name: 'drafts_only',
      pre(call) {
        // One plain name, so that no `..` can lead out of the folder.
        if (call.tool === 'write_file' && !/^drafts\/\w[\w.-]*$/.test(call.args.path)) {
          return veto('notes can be written only directly under drafts/');
        }
      },
    },
  ],
});
