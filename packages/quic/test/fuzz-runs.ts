/** How many cases each fuzz test tries. */
export const numRuns = Number(process.env.MOQTAP_FUZZ_RUNS ?? 300);
