import { Readable } from "node:stream";
import { stripVTControlCharacters } from "node:util";
import { LARGEST_FILE_BYTES } from "../../input/text-file.ts";
import { COLOUR } from "../../kernel/log/line-prefix.ts";
import type { OomEvent } from "../../kernel/log/oom-event.ts";
import { type LogReading, readKernelLog } from "../../kernel/log/read-log.ts";
import { readManifests } from "../../manifests/manifest-files.ts";
import { InputError } from "../../util/errors.ts";
import { type ObjectReading, readObjects } from "./kubernetes/from-objects.ts";
import { TextReader } from "./kubernetes/from-text.ts";
import type { ReportedKill } from "./kubernetes/reported-kill.ts";
import { tellOnce } from "./kubernetes/tell-once.ts";
import { QuotedTextFilter } from "./quoted-text.ts";
import { FormReader, mentionsOom, type TextForm } from "./text-form.ts";

export interface Evidence extends LogReading, TextForm {
  /** What Kubernetes, a runtime or systemd tells of, and the kernel's own lines do not. */
  reported: ReportedKill[];
}

const HAS_OBJECTS = /(?:^|[{,])[ \t-]{0,80}"?(?:apiVersion|kind|involvedObject|containerStatuses)"?\s{0,9}:/m;

/** Reads everything that a text says about kills, in one pass. */
export async function readEvidence(chunks: AsyncIterable<string>): Promise<Evidence> {
  const [quoted, text, form] = [new QuotedTextFilter(), new TextReader(), new FormReader()];
  // The text is kept only if it starts like JSON or YAML objects, so a large journal is never held in memory.
  let blocks: string[] | undefined = [];
  let length = 0;
  const reading = await readKernelLog(chunks, (block) => {
    if (length > LARGEST_FILE_BYTES || (length === 0 && !HAS_OBJECTS.test(block))) blocks = undefined;
    length += block.length;
    blocks?.push(block);
    const evidence = quoted.filter(block.replace(COLOUR, ""));
    text.add(stripVTControlCharacters(evidence));
    form.add(evidence);
    return evidence;
  });
  const objects = await parseObjects(blocks ?? []);
  if (!objects?.form || blocks?.some((block) => block.includes("==== START logs for container"))) {
    const inText = text.end();
    // The text's own account of an object lacks the object's name, so only its log lines add anything.
    const reported = objects?.reported.length
      ? [...objects.reported, ...inText.filter(({ pod, containerId, unit }) => pod ?? containerId ?? unit)]
      : inText;
    return { ...reading, ...form.end(), reported: tellOnce(reported, reading.events) };
  }
  // In Kubernetes objects, only the messages of a status or an Event can hold the kernel's words.
  const { events, hints } = await readKernelLog(Readable.from(objects.messages.map((message) => `${message}\n`)));
  return {
    content: reading.content,
    events: withLinesOf(reading.events, events),
    hints,
    form: objects.form,
    unreadLine: objects.messages.some(mentionsOom) ? 0 : undefined,
    reported: tellOnce(objects.reported, events),
  };
}

/** A paste that is no valid document is still read as text. */
async function parseObjects(blocks: readonly string[]): Promise<ObjectReading | undefined> {
  try {
    return readObjects(await readManifests({ name: "", chunks: Readable.from(blocks) }, () => {}));
  } catch (error) {
    if (error instanceof InputError) return undefined;
    throw error;
  }
}

/** The messages have lost their place in the file, which the first reading of it knows. */
function withLinesOf(inFile: readonly OomEvent[], events: readonly OomEvent[]): OomEvent[] {
  const byPid = new Map(inFile.flatMap((event) => [event.chosenPid, event.victim.pid].map((pid) => [pid, event])));
  return events.map((event) => {
    const { firstLine, lastLine } = byPid.get(event.victim.pid) ?? byPid.get(event.chosenPid ?? 0) ?? event;
    return { ...event, firstLine, lastLine };
  });
}
