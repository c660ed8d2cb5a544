import { pipeline } from "node:stream";
import { DecodeStream } from "encoding-sniffer";

/** A line longer than this is passed on in parts. */
const LONGEST_LINE = 65_536;

/** UTF-8, or UTF-16 with the byte order mark that Windows writes. */
export function decodeText(bytes: AsyncIterable<Uint8Array>): AsyncIterable<string> {
  return pipeline(bytes, new DecodeStream({ transportLayerEncodingLabel: "utf-8" }), () => {});
}

/** The same text, in parts that end where a line does. */
export async function* inWholeLines(chunks: AsyncIterable<string>): AsyncGenerator<string> {
  let unfinished = "";
  for await (const chunk of chunks) {
    const text = unfinished + chunk;
    // A last CR may be the first half of a CRLF.
    const end = Math.max(text.lastIndexOf("\n"), text.slice(0, -1).lastIndexOf("\r")) + 1;
    const cut = text.length - end > LONGEST_LINE ? text.length : end;
    if (cut > 0) yield text.slice(0, cut);
    unfinished = text.slice(cut);
  }
  if (unfinished) yield unfinished;
}
