// Runs the command from a checkout, in this process so that signals reach it.
try {
  const { register } = await import("tsx/esm/api");
  register();
  await import("../src/cli/main.ts");
} catch (error) {
  console.error(`error: oomlab cannot load (${error.message}). It needs Node 20.19 or later. Run: npm run setup`);
  // Node's own code for a crash is 1, which here would say that an expectation was violated.
  process.exitCode = 4;
}
