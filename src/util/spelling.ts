import leven from "leven";

/** The known word that this one most likely misspells. */
export function findLikelyMeant(word: string, known: readonly string[]): string | undefined {
  const typed = word.toLowerCase();
  return known.find((candidate) => differsByOneSlip(typed, candidate.toLowerCase()));
}

export function didYouMean(word: string, known: readonly string[]): string {
  const meant = findLikelyMeant(word, known);
  return meant ? `; did you mean ${meant}?` : "";
}

/** One letter added, dropped or changed, or two swapped. */
function differsByOneSlip(a: string, b: string): boolean {
  let start = 0;
  while (start < a.length && a[start] === b[start]) start += 1;
  const [restA, restB] = [a.slice(start), b.slice(start)];
  return (
    restA.slice(1) === restB ||
    restA === restB.slice(1) ||
    restA.slice(1) === restB.slice(1) ||
    (restA[0] === restB[1] && restA[1] === restB[0] && restA.slice(2) === restB.slice(2))
  );
}

const MOST_NAMES_LISTED = 8;
const MOST_NAMES_SUGGESTED = 3;
const LONGEST_NAME = 320;

export function listSome(names: readonly string[], most = MOST_NAMES_LISTED): string {
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

/** The end of a message about a name that is not among the known ones. */
export function suggest(word: string, known: readonly string[]): string {
  if (known.length <= MOST_NAMES_LISTED)
    return didYouMean(word, known) || (known.length > 0 ? `; there are ${listSome(known)}` : "");
  const typed = word.slice(0, LONGEST_NAME);
  // A name that only lacks a generated ending counts as near.
  const distanceTo = (name: string): number => leven(typed, name) - Math.abs(name.length - typed.length) / 2;
  const nearest = known.map((name) => ({ name, distance: distanceTo(name) })).sort((a, b) => a.distance - b.distance);
  return (
    didYouMean(word, known) ||
    `; the nearest are ${nearest
      .slice(0, MOST_NAMES_SUGGESTED)
      .map(({ name }) => name)
      .join(", ")}`
  );
}
