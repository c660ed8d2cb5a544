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
