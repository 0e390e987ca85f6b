// Listening to Pi without being able to disturb it.

/** Like `pi.on`, but Pi sees neither the handler's result, which it would act on, nor its error. */
export function observe(pi, event, handler) {
  pi.on(event, async (_event, ctx) => {
    try {
      await handler(ctx);
    } catch {
      // A missing entry only makes pisnap infer what it would have measured.
    }
  });
}
