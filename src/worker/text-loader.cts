/** A webpack loader that makes a file's text its default export. webpack has removed any byte order mark. */
export = (text: string): string => `export default ${JSON.stringify(text)};`;
