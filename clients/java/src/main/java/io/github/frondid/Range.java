package io.github.frondid;

/** The IDs from start up to, but without, end. */
final class Range {
    long start;
    final long end;

    Range(long start, long end) {
        this.start = start;
        this.end = end;
    }

    long size() {
        return end - start;
    }
}
