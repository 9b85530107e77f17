import fc from "fast-check";

// A fixed seed keeps runs repeatable. Set MOQTAP_SEED to explore other cases.
fc.configureGlobal({ seed: Number(process.env.MOQTAP_SEED ?? 20_261_225) });
