/** The one tool, the same for every contender. */
export const fetch_page = async ({ bytes }) => 'x'.repeat(bytes);
