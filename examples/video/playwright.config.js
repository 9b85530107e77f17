import { defineConfig } from "@playwright/test";
import { launchOptions, viewport } from "./player.js";

export default defineConfig({ timeout: 60_000, workers: 1, reporter: "list", use: { launchOptions, viewport } });
