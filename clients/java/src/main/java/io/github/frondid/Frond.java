package io.github.frondid;

import java.net.MalformedURLException;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URL;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentMap;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;

/**
 * Gets IDs from a Frond cluster. Make one for the program, and share it between threads.
 *
 * <pre>{@code
 * try (Frond frond = Frond.builder().nodes("http://a:8080", "http://b:8080").build()) {
 *     long id = frond.sequence("order").next();
 * }
 * }</pre>
 *
 * <p>A {@link Sequence} serves IDs from memory. The other methods ask a node, and concurrent calls
 * for single IDs share one request. All try the next node when one fails or hangs, and throw a
 * {@link FrondException} when they get no ID.
 */
public final class Frond implements AutoCloseable {
    private final Background background = new Background();
    private final ConcurrentMap<String, Sequence> sequences = new ConcurrentHashMap<>();
    private final Nodes nodes;
    private final Singles singles;
    private final double coverNs;

    private Frond(Builder options) {
        nodes = new Nodes(options.bases, options.token, (int) options.patience.toMillis(), options.tls);
        singles = new Singles(nodes, background);
        coverNs = options.cover.toNanos();
    }

    /** Returns a builder, which needs only its nodes. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns the client's one sequence for a plain tag. It makes no request. */
    public Sequence sequence(String tag) {
        // On Java 8 computeIfAbsent locks even when the key is there.
        Sequence known = tag == null ? null : sequences.get(tag);
        if (known != null) {
            return known;
        }
        String route = Routes.lease(tag);
        return sequences.computeIfAbsent(tag, absent -> new Sequence(route, nodes, background, new LeaseSizes(coverNs)));
    }

    /** Returns the next ID of a plain or a strict tag, from a node. */
    public long segment(String tag) {
        return Text.number(formatted(tag));
    }

    /** Returns count IDs of a plain or a strict tag, up to 100,000. */
    public long[] segments(String tag, int count) {
        return numbers(formattedBatch(tag, count));
    }

    /** Returns the next ID of a tag as text, which a formatted tag needs. */
    public String formatted(String tag) {
        return singles.get(Routes.segment(tag));
    }

    /** Returns count IDs of a tag as text, up to 100,000. */
    public List<String> formattedBatch(String tag, int count) {
        return batch(Routes.segment(tag), count);
    }

    /** Returns a snowflake ID. Any key will do, unless the layout has business bits. */
    public long snowflake(String key) {
        return Text.number(singles.get(Routes.snowflake(key)));
    }

    /** Returns count snowflake IDs, up to 100,000. */
    public long[] snowflakes(String key, int count) {
        return numbers(batch(Routes.snowflake(key), count));
    }

    /** Returns a version 7 UUID. */
    public String uuid() {
        return uuid(UuidKind.V7);
    }

    /** Returns a UUID. */
    public String uuid(UuidKind kind) {
        return singles.get(kind.route);
    }

    /** Returns count UUIDs, up to 100,000. */
    public List<String> uuids(UuidKind kind, int count) {
        return batch(kind.route, count);
    }

    private List<String> batch(String route, int count) {
        return Arrays.asList(background.run(() -> nodes.get(route, count)));
    }

    private static long[] numbers(List<String> ids) {
        return ids.stream().mapToLong(Text::number).toArray();
    }

    /** Ends the background leases and drops the IDs held. Later calls fail with {@code CLOSED}. */
    @Override
    public void close() {
        background.close();
        sequences.values().forEach(Sequence::drop);
    }

    /** A client's options. A bad one is an {@link IllegalArgumentException}. */
    public static final class Builder {
        private List<String> bases = new ArrayList<>();
        private String token = "";
        private Duration patience = Duration.ofSeconds(1);
        private Duration cover = Duration.ofMinutes(1);
        private SSLSocketFactory tls;

        private Builder() {}

        /** Sets every node's address, such as {@code http://10.0.0.1:8080}. The scheme defaults to http. */
        public Builder nodes(String... addresses) {
            return nodes(Arrays.asList(addresses));
        }

        /** The same as {@link #nodes(String...)}. An entry may list several, between commas. */
        public Builder nodes(Collection<String> addresses) {
            bases = new ArrayList<>();
            for (String address : String.join(",", addresses).split(",")) {
                if (!address.trim().isEmpty()) {
                    bases.add(base(address.trim()));
                }
            }
            return this;
        }

        private static String base(String address) {
            try {
                // URL, because URI finds no host in a name with an underscore, as containers have.
                URL url = new URI(address.contains("://") ? address : "http://" + address).toURL();
                if (url.getProtocol().matches("https?") && !url.getHost().isEmpty() && url.getPort() <= 65535
                        && url.getUserInfo() == null && url.getQuery() == null && url.getRef() == null) {
                    return url.toString().replaceAll("/+$", "");
                }
            } catch (URISyntaxException | MalformedURLException | IllegalArgumentException malformed) {
                // Refused below.
            }
            throw new IllegalArgumentException("the node " + Text.quote(address) + " must be host:port, or an http:// or https:// address");
        }

        /** Sets a token that may get IDs, and lease them for a sequence. Null or empty sends none. */
        public Builder token(String token) {
            this.token = token == null ? "" : token.replaceFirst("^\uFEFF", "").trim();
            if (this.token.chars().anyMatch(Character::isISOControl)) {
                throw new IllegalArgumentException("the token must be one line of text");
            }
            return this;
        }

        /** Sets how long a node has to start its answer before the next is tried. The default is a second. */
        public Builder patience(Duration patience) {
            this.patience = checked("patience", patience);
            return this;
        }

        /**
         * Sets how long an outage of all nodes a sequence is sized for, at its recent rate. What it
         * holds when the program ends is lost, as a gap. The default is a minute.
         */
        public Builder cover(Duration cover) {
            this.cover = checked("cover", cover);
            return this;
        }

        private static Duration checked(String name, Duration value) {
            if (value.compareTo(Duration.ofMillis(1)) < 0 || value.compareTo(Duration.ofDays(7)) > 0) {
                throw new IllegalArgumentException("the " + name + " must be from a millisecond to a week");
            }
            return value;
        }

        /** Sets whom to trust at https addresses, for a private authority. The default is the JVM's trust store. */
        public Builder sslContext(SSLContext context) {
            tls = context.getSocketFactory();
            return this;
        }

        /** Returns the client. It makes no request. */
        public Frond build() {
            if (bases.isEmpty()) {
                throw new IllegalArgumentException("no nodes are set");
            }
            return new Frond(this);
        }
    }
}
