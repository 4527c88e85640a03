// Reads server-sent events from a response, since `EventSource` cannot send a token.

/**
 * @param {Response} response
 * @returns {AsyncGenerator<{ type: string, data: string }>}
 */
export async function* serverSentEvents(response) {
  if (!response.body) return;
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinishedLine = '';
  let type = 'message';
  /** @type {string[]} */
  let data = [];
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinishedLine + chunk.value).split(/\r?\n/);
    unfinishedLine = lines.pop() ?? '';
    for (const line of lines) {
      if (line.startsWith('event:')) type = line.slice('event:'.length).trim();
      else if (line.startsWith('data:')) data.push(line.slice('data:'.length));
      else if (line === '') {
        if (data.length > 0) yield { type, data: data.join('\n') };
        type = 'message';
        data = [];
      }
    }
  }
}
