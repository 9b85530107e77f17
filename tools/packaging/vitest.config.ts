import { defineConfig } from "vitest/config";

// `npm run check:packages`. Kept out of `npm test`, because it needs the QUIC binding and a registry.
export default defineConfig({
  test: {
    include: ["checks/*.check.ts"],
    globalSetup: ["checks/pack-once.ts"],
    server: { deps: { external: [/\/dist\//] } },
    env: { MOQTAP_NO_NATIVE: "" },
    reporters: ["verbose"],
    testTimeout: 120_000,
    hookTimeout: 600_000,
    maxWorkers: 2,
  },
});
