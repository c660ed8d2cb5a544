import { isBurstableAdj } from "../../kubernetes/oom-score-adj.ts";

export interface Range {
  least: number;
  most: number;
}

/** The range of requests, in thousandths of the node, to which `legacy` gives this oom_score_adj. The upper end is excluded. */
export function impliedThousandths(oomScoreAdj: number): Range | undefined {
  if (!isBurstableAdj(oomScoreAdj)) return undefined;
  // The kubelet clamps the value, so the lowest and the highest value each cover several thousandths.
  return { least: oomScoreAdj === 999 ? 0 : 1000 - oomScoreAdj, most: oomScoreAdj === 3 ? 1000 : 1001 - oomScoreAdj };
}

/** In bytes, both ends included. A native sidecar's own request may be lower. */
export function impliedRequest(oomScoreAdj: number, capacityBytes: number | null): Range | undefined {
  const share = impliedThousandths(oomScoreAdj);
  if (!share || capacityBytes === null) return undefined;
  const bytesAt = (thousandths: number): number => Number((BigInt(thousandths) * BigInt(capacityBytes) + 999n) / 1000n);
  return { least: bytesAt(share.least), most: oomScoreAdj === 3 ? capacityBytes : bytesAt(share.most) - 1 };
}
