// What a tag's state on this node means for its callers. live is an entry of the status's tags.

export const databaseIsDown = (status) => status.stores.database?.up === false;

export const etcdIsDown = (status) => status.stores.etcd?.up === false;

// This holds of a tag that is not in use, too.
export const lacksEtcd = ({ strict }, status) => Boolean(strict) && etcdIsDown(status);

const cannotFetch = (live, status) => Boolean(live.error) || databaseIsDown(status) || lacksEtcd(live, status) || live.space_used >= 1;

// A few IDs may be left that are too few for any caller's batch.
export const isFailing = (live, status) => cannotFetch(live, status) && (live.buffered === "0" || live.seconds_left < 1);

// Time that is in fact running out is never green.
export function timeTone(seconds, runningOut) {
  if (seconds < 10) return "bad";
  return runningOut || seconds < 60 ? "warn" : "good";
}

export const timeLeftTone = (live, status) => timeTone(live.seconds_left, cannotFetch(live, status));

// The node's figure counts on fetching from the database meanwhile.
export const secondsWithoutEtcd = (live, status) => (cannotFetch(live, status) ? live.seconds_left : live.seconds_without_etcd);

// Orders tags by how soon their callers would notice.
export function byUrgency(status) {
  const seconds = (live) => (isFailing(live, status) ? -1 : live.seconds_left ?? Number.MAX_VALUE);
  return (a, b) => seconds(a) - seconds(b);
}
