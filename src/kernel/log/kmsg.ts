const RECORD = /^(\d+),\d+,(\d+),[^;]*;(.*)$/;
const PRIORITIES_PER_FACILITY = 8;

/** Records of /dev/kmsg as `dmesg` prints them. Only the kernel can write to facility 0, so the others are dropped. */
export function kmsgToText(records: readonly string[]): string {
  return records
    .flatMap((record) => {
      const [, priority, microseconds, message] = RECORD.exec(record) ?? [];
      if (message === undefined || Number(priority) >= PRIORITIES_PER_FACILITY) return [];
      const timestamp = (Number(microseconds) / 1e6).toFixed(6).padStart(12);
      return [`[${timestamp}] ${message.replaceAll("\\x0a", "\n")}\n`];
    })
    .join("");
}
