// Runs task now, and again intervalMs after each run ends, so that requests never pile up on a slow
// node. A tab in the background asks for nothing.
export async function poll(intervalMs, task) {
  try {
    if (!document.hidden) await task();
  } finally {
    setTimeout(poll, intervalMs, intervalMs, task);
  }
}

// Returns a function that hands an answer to accept, or its failure to reject, unless a later
// request has been made meanwhile.
export function latestOnly(accept, reject) {
  let latest;
  return (request) => {
    latest = request;
    return request.then(
      (answer) => latest === request && accept(answer),
      (failure) => latest === request && reject(failure),
    );
  };
}

const typingPauseMs = 200;

// Returns a function that runs task once it has not been called for a moment.
export function afterTyping(task) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(task, typingPauseMs);
  };
}
