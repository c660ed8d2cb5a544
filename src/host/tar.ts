import { packTar } from "modern-tar";

/** A tar archive whose bytes depend on its files alone. */
export function tarOf(files: Record<string, string | Uint8Array>): Promise<Uint8Array> {
  return packTar(
    Object.entries(files).map(([name, content]) => {
      const body = Buffer.from(content);
      return { header: { name, size: body.length, mode: 0o755, mtime: new Date(0) }, body };
    }),
  );
}
