/** Nodes that cost nothing, one at a time unless `limits` say otherwise. */
export const sourceOf = (start, { needsNewNodeAfter, ...limits } = { nodes: 1, bytes: Infinity }) => ({
  limits,
  estimate: () => ({ hostBytes: 1, startSeconds: 0, trialSeconds: () => 1, needsNewNodeAfter }),
  start,
});
