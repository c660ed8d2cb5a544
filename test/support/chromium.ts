import { chromium } from "playwright-core";
import { findProgram } from "../../src/host/programs.ts";

const QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];

export function launchChromium() {
  const executablePath = ["chromium", "chromium-browser", "google-chrome"].map(findProgram).find(Boolean);
  if (!executablePath) throw new Error("these tests need chromium on PATH");
  return chromium.launch({ executablePath, args: QUIET });
}
