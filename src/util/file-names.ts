/** File systems allow 255 bytes. The rest is room for a number and the extension. */
const LONGEST_STEM = 200;

/**
 * Returns a function that turns any text into the name of a YAML file, with no folder in it.
 * No two of its names are equal, even on a file system that ignores case, and none equals one of `reservedNames`.
 */
export function yamlFileNamer(reservedNames: readonly string[] = []): (text: string) => string {
  const taken = new Set(reservedNames.map((name) => name.toLowerCase()));
  return (text) => {
    const stem = text.replace(/^[.-]|[^\w.-]/g, "_").slice(0, LONGEST_STEM) || "_";
    let name = `${stem}.yaml`;
    for (let number = 2; taken.has(name.toLowerCase()); number += 1) name = `${stem}_${number}.yaml`;
    taken.add(name.toLowerCase());
    return name;
  };
}
