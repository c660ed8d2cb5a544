import { readdirSync, readFileSync, readlinkSync } from "node:fs";

const TCP_LISTEN = "0A";
const UNIX_LISTEN = "00010000";
const LOOPBACK_IN_HEX = "0100007F";

const rowsOf = (table) =>
  readFileSync(`/proc/net/${table}`, "utf8")
    .split("\n")
    .slice(1)
    .map((line) => line.trim().split(/\s+/));

function targetOf(link) {
  try {
    return readlinkSync(link);
  } catch {
    return "closed meanwhile";
  }
}

/** Where a process takes connections: `127.0.0.1:PORT`, any other address in hex, or a socket's path. */
export function listenersOf(pid) {
  const open = new Set(readdirSync(`/proc/${pid}/fd`).map((fd) => targetOf(`/proc/${pid}/fd/${fd}`)));
  const isOpen = (inode) => open.has(`socket:[${inode}]`);
  const ports = readdirSync("/proc/net")
    .filter((table) => /^tcp6?$/.test(table))
    .flatMap(rowsOf)
    .filter((row) => row[3] === TCP_LISTEN && isOpen(row[9]))
    .map((row) => row[1].split(":"))
    .map(([address, port]) => `${address.replace(LOOPBACK_IN_HEX, "127.0.0.1")}:${Number.parseInt(port, 16)}`);
  const paths = rowsOf("unix").filter((row) => row[3] === UNIX_LISTEN && isOpen(row[6]));
  return [...ports, ...paths.map((row) => row[7])].sort();
}
