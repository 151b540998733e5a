package io.github.frondid;

import java.util.Locale;

/** A refusal. The message names the cause and the way out. */
public final class FrondException extends RuntimeException {
    private static final long serialVersionUID = 1L;

    /** The kinds of refusal. */
    public enum Code {
        /** No node could answer just now. Each node's failure is a suppressed exception. */
        UNAVAILABLE,
        /** There is no tag of that name. */
        UNKNOWN_TAG,
        /** The tag or the layout has too few IDs left. */
        EXHAUSTED,
        /** The tag's kind does not fit the method called. */
        CONFLICT,
        /** A key or a count is outside its limits. */
        INVALID_REQUEST,
        /** The token is missing or wrong. */
        UNAUTHORIZED,
        /** The token may not do this. */
        FORBIDDEN,
        /** This kind of ID is off on every node. */
        NOT_CONFIGURED,
        /** The client has been closed. */
        CLOSED,
        /** The thread was interrupted while it waited. Its flag is set again. */
        INTERRUPTED,
        /** Any other refusal by a node. */
        OTHER;

        static Code named(String name) {
            if (name.equals("internal")) {
                return UNAVAILABLE;
            }
            try {
                return valueOf(name.toUpperCase(Locale.ROOT));
            } catch (IllegalArgumentException unknown) {
                return OTHER;
            }
        }
    }

    private final Code code;

    FrondException(Code code, String detail) {
        this(code, detail, null);
    }

    FrondException(Code code, String detail, Throwable cause) {
        super(detail, cause);
        this.code = code;
    }

    static FrondException closed() {
        return new FrondException(Code.CLOSED, "the Frond client is closed");
    }

    /** Returns the kind of refusal. */
    public Code code() {
        return code;
    }

    /** Returns this refusal with the stack of the calling thread. */
    FrondException forCaller() {
        FrondException copy = new FrondException(code, getMessage(), getCause());
        for (Throwable failure : getSuppressed()) {
            copy.addSuppressed(failure);
        }
        return copy;
    }
}
