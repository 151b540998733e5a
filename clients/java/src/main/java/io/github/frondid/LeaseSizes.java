package io.github.frondid;

/** Sizes a sequence's leases by its rate. */
final class LeaseSizes {
    private static final long LEAST = 1000;
    private static final long MOST = 100_000_000;
    /** Bounds how much larger a lease is than the one before, so that a short burst does not burn the ID space. */
    private static final long GROWTH = 3;
    /** The share of a lease that is left when the next is due. */
    private static final double HELD_WHEN_DUE = 0.9;

    private final double coverNs;
    private long lastSize;
    /** The sequence's count, and the time, when the last lease was asked for. */
    private long lastIssued;
    private long lastAtNs;

    LeaseSizes(double coverNs) {
        this.coverNs = coverNs;
    }

    /** Returns how many IDs are left when the next lease is due. */
    long dueAt() {
        return (long) (HELD_WHEN_DUE * lastSize);
    }

    /** Returns a size that holds the cover's worth of the recent rate, and what waiting callers lack. */
    long next(long issued, long lacking, long nowNs) {
        double covering = (issued - lastIssued) * coverNs / Math.max(nowNs - lastAtNs, 1) / HELD_WHEN_DUE;
        long wanted = Math.max((long) Math.min(covering, GROWTH * lastSize), LEAST);
        return Math.min(Math.max(wanted, lacking), MOST);
    }

    void leased(long size, long issued, long askedAtNs) {
        lastSize = size;
        lastIssued = issued;
        lastAtNs = askedAtNs;
    }
}
