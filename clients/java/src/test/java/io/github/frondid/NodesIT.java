package io.github.frondid;

import static io.github.frondid.Checks.assertDistinct;
import static io.github.frondid.Checks.assertRefused;
import static io.github.frondid.Checks.callers;
import static io.github.frondid.Checks.eventually;
import static io.github.frondid.Checks.setting;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.github.frondid.Checks.Caller;
import io.github.frondid.FrondException.Code;
import java.io.FileInputStream;
import java.io.InputStream;
import java.security.KeyStore;
import java.security.cert.CertificateFactory;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Runs against the nodes and tags that e2e/clients sets up. */
@Timeout(120)
class NodesIT {
    private final Frond frond = connect(setting("NODE") + "/").build();

    private static Frond.Builder connect(String... nodes) {
        return Frond.builder().nodes(nodes).token("\uFEFF" + setting("TOKEN") + "\r\n");
    }

    @AfterEach
    void close() {
        frond.close();
    }

    @Test
    void everyKindOfIdComesSinglyAndInBatches() {
        long[] tickets = frond.segments("ticket", 3);
        long ticket = frond.segment("ticket");
        assertArrayEquals(new long[] {ticket - 3, ticket - 2, ticket - 1}, tickets);

        long[] flakes = frond.snowflakes("any", 100_000);
        assertArrayEquals(Arrays.stream(flakes).sorted().distinct().toArray(), flakes);
        assertTrue(frond.snowflake("any") > flakes[99_999]);

        assertEquals("INV-000001", frond.formatted("invoice"));
        assertEquals(Arrays.asList("INV-000002", "INV-000003"), frond.formattedBatch("invoice", 2));
        assertEquals(1, frond.sequence("订单 ?#%+").next());

        assertEquals(7, UUID.fromString(frond.uuid()).version());
        assertTrue(frond.uuids(UuidKind.V4_COMPACT, 2).get(1).matches("\\w{12}4\\w{19}"));
    }

    @Test
    void errorsAreTyped() {
        assertTrue(assertRefused(Code.UNKNOWN_TAG, () -> frond.segment("<无>")).getMessage().contains("\"<无>\""));
        assertRefused(Code.UNKNOWN_TAG, () -> frond.sequence("nothing").next());
        assertRefused(Code.CONFLICT, () -> frond.sequence("ticket").next());
        assertRefused(Code.CONFLICT, () -> frond.segment("padded"));
        assertRefused(Code.INVALID_REQUEST, () -> frond.segments("order", 0));
        assertRefused(Code.INVALID_REQUEST, () -> frond.segment("../order"));
        try (Frond stranger = connect(setting("NODE")).token(null).build()) {
            assertRefused(Code.UNAUTHORIZED, () -> stranger.snowflake("a"));
            assertRefused(Code.UNAUTHORIZED, () -> stranger.sequence("order").next());
        }
    }

    @Test
    void aSequenceGivesEveryIdOfACappedTag() {
        Sequence narrow = frond.sequence("narrow");
        for (long id = 1; id <= 2500; id++) {
            assertEquals(id, narrow.next());
        }
        assertRefused(Code.EXHAUSTED, narrow::next);
    }

    @Test
    void tlsNeedsAnAuthorityThatIsTrusted() throws Exception {
        KeyStore authorities = KeyStore.getInstance(KeyStore.getDefaultType());
        authorities.load(null, null);
        try (InputStream pem = new FileInputStream(setting("TLS_CA"))) {
            authorities.setCertificateEntry("ca", CertificateFactory.getInstance("X.509").generateCertificate(pem));
        }
        TrustManagerFactory trust = TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
        trust.init(authorities);
        SSLContext context = SSLContext.getInstance("TLS");
        context.init(null, trust.getTrustManagers(), null);

        Frond.Builder options = connect(setting("TLS_NODE"));
        try (Frond wary = options.build(); Frond trusting = options.sslContext(context).build()) {
            assertEquals(7, UUID.fromString(trusting.uuid()).version());
            assertTrue(assertRefused(Code.UNAVAILABLE, wary::uuid).getMessage().contains("SSLHandshakeException"));
        }
    }

    @Test
    void aNodeKilledUnderLoadFailsNoCallAndKeepsStrictOrder() throws Exception {
        AtomicBoolean stop = new AtomicBoolean();
        AtomicLong rounds = new AtomicLong();
        AtomicLong highestTicket = new AtomicLong();
        try (Frond cluster = connect(setting("DOOMED_NODE"), setting("NODE")).build()) {
            List<Caller<List<Long>>> callers = callers(16, () -> {
                List<Long> ids = new ArrayList<>();
                long[] batch = new long[50];
                for (; !stop.get(); rounds.incrementAndGet()) {
                    long before = highestTicket.get();
                    long ticket = cluster.segment("ticket");
                    assertTrue(ticket > before, "a strict ID is below one returned before the call");
                    highestTicket.accumulateAndGet(ticket, Math::max);
                    cluster.sequence("busy").fill(batch);
                    Arrays.stream(batch).forEach(ids::add);
                    Arrays.stream(cluster.segments("busy", 3)).forEach(ids::add);
                    ids.addAll(Arrays.asList(-ticket, cluster.snowflake("any"), cluster.sequence("busy").next()));
                }
                return ids;
            });
            eventually(() -> rounds.get() > 300 || callers.stream().anyMatch(Caller::isDone));
            assertEquals(0, new ProcessBuilder("sh", "-c", "kill -KILL " + Long.parseLong(setting("DOOMED_PID"))).start().waitFor());
            long atKill = rounds.get();
            eventually(() -> rounds.get() > atKill + 300 || callers.stream().anyMatch(Caller::isDone));
            stop.set(true);
            assertEquals(assertDistinct(callers), rounds.get() * 56);
        }
    }
}
