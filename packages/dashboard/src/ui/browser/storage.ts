// What outlasts a reload. A browser may refuse storage, and the page then works without it.

/** The token lasts only as long as the tab. */
const STORES = { theme: "localStorage", token: "sessionStorage" } as const;

export function recall(key: keyof typeof STORES): string | undefined {
  try {
    return window[STORES[key]].getItem(`moqtap-${key}`) ?? undefined;
  } catch {
    return undefined;
  }
}

export function remember(key: keyof typeof STORES, value: string): void {
  try {
    window[STORES[key]].setItem(`moqtap-${key}`, value);
  } catch {
    // It holds until the next reload.
  }
}
