package io.github.frondid;

/** A UUID's version and spelling. */
public enum UuidKind {
    /** Version 7, which sorts by time. */
    V7(7, false),
    /** Version 7, without hyphens. */
    V7_COMPACT(7, true),
    /** Version 4, which is random. */
    V4(4, false),
    /** Version 4, without hyphens. */
    V4_COMPACT(4, true);

    final String route;

    UuidKind(int version, boolean compact) {
        route = "/api/uuid/get?version=" + version + "&compact=" + compact + "&count=";
    }
}
