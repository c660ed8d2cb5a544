// Times the log reader on journals of growing size, made of a recorded report among ordinary lines.

import { readFileSync } from "node:fs";
import { readKernelLog } from "../src/kernel/log/read-log.ts";
import { decodeText } from "../src/util/decode.ts";

const MB = 1e6;
const CHUNK_BYTES = 65_536;
const RECORDED = "../test/fixtures/run-format-1/trials/1-orchestrator-executor-legacy/1/kernel.log";
const PREFIX = "Mar 14 09:26:53 worker-3";

const report = readFileSync(new URL(RECORDED, import.meta.url), "utf8").replace(/^(?=.)/gm, `${PREFIX} kernel: `);
const chatter = [
  `${PREFIX} kubelet[812]: I0314 09:26:53.589793 812 sync.go:271] "Pod is in sync" pod="shop/cart-5d9c7" phase="Running"`,
  `${PREFIX} systemd[1]: Starting the hourly cleanup of temporary files...`,
  `${PREFIX} kernel: [ 4012.384626] cni0: port 4(veth31c2) entered forwarding state`,
  "",
].join("\n");
const megabyte = Buffer.from(report + chatter.repeat(Math.ceil((MB - report.length) / chatter.length)));

async function* journal(megabytes: number): AsyncGenerator<Uint8Array> {
  for (let sent = 0; sent < megabytes; sent += 1) {
    for (let start = 0; start < megabyte.length; start += CHUNK_BYTES)
      yield Buffer.from(megabyte.subarray(start, start + CHUNK_BYTES));
  }
}

for (const megabytes of [50, 100, 200]) {
  const start = performance.now();
  const { events } = await readKernelLog(decodeText(journal(megabytes)));
  const seconds = ((performance.now() - start) / 1000).toFixed(1);
  const peak = Math.round((process.resourceUsage().maxRSS * 1024) / MB);
  console.log(`${megabytes} MB: ${events.length} kills, ${seconds} s, peak memory ${peak} MB`);
}
