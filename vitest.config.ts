import { defineConfig } from "vitest/config";

export default defineConfig({
  test: {
    include: ["{packages/*,test-matrix,tools,examples}/**/*.test.ts"],
    exclude: ["**/node_modules/**", "**/dist/**", "**/target/**"],
    setupFiles: ["tools/seed-fast-check.ts"],
    // Run built packages as Node runs them, so that a process holds one copy of each.
    server: { deps: { external: [/\/dist\//] } },
    testTimeout: 60_000,
    hookTimeout: 60_000,
    maxWorkers: 2,
  },
});
