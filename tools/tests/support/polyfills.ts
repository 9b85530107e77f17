// @moq/net needs these two, and Node 20 lacks them.
if (!("withResolvers" in Promise)) {
  Object.assign(Promise, {
    withResolvers(): object {
      const result = {};
      return Object.assign(result, {
        promise: new Promise((resolve, reject) => Object.assign(result, { resolve, reject })),
      });
    },
  });
}
if (!("difference" in Set.prototype)) {
  Object.assign(Set.prototype, {
    difference(this: Set<unknown>, other: Set<unknown>): Set<unknown> {
      return new Set([...this].filter((item) => !other.has(item)));
    },
  });
}
