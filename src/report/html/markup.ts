import { visible } from "../../util/text.ts";

/** HTML that is safe as it stands. Anything else that goes into `html` is text. */
export interface Markup {
  readonly source: string;
}

export type Content = Markup | string | number | false | null | undefined | readonly Content[];

export function html(parts: TemplateStringsArray, ...contents: Content[]): Markup {
  return { source: parts.map((part, index) => part.replace(/\n\s*/g, "\n") + toSource(contents[index])).join("") };
}

function toSource(content: Content): string {
  if (content === false || content === null || content === undefined) return "";
  if (typeof content !== "object") return escapeText(String(content));
  return "source" in content ? content.source : content.map(toSource).join("");
}

function escapeText(text: string): string {
  return text.replace(/[^\n\t]+/g, visible).replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);
}
