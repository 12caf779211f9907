// Asking the service.

/** The JSON at `path`. A refusal throws an Error with the service's own words. */
export async function get(path, timeoutSeconds = 10) {
  const response = await fetch(path, { signal: AbortSignal.timeout(timeoutSeconds * 1000) });
  const body = await response.json();
  if (body.detail) throw new Error(body.detail);
  return body;
}

/** Run `task` now and after each pause. A hidden tab asks for nothing. */
export async function repeat(task, pauseSeconds) {
  try {
    if (!document.hidden) await task();
  } finally {
    setTimeout(repeat, pauseSeconds * 1000, task, pauseSeconds);
  }
}
