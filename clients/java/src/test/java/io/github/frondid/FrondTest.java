package io.github.frondid;

import static io.github.frondid.Checks.assertDistinct;
import static io.github.frondid.Checks.assertRefused;
import static io.github.frondid.Checks.callers;
import static io.github.frondid.Checks.eventually;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.github.frondid.Checks.Caller;
import io.github.frondid.FrondException.Code;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class FrondTest {
    private final FakeNode node;
    private final Frond frond;

    FrondTest() throws IOException {
        node = new FakeNode();
        frond = Frond.builder().nodes(node.address()).build();
    }

    @AfterEach
    void stop() {
        frond.close();
        node.close();
    }

    /** Makes each request wait for a permit. */
    private Semaphore holdRequests() {
        Semaphore permits = new Semaphore(0);
        node.handler = (exchange, asked) -> {
            permits.acquire();
            node.issue(exchange, asked);
        };
        return permits;
    }

    /** Starts one call, and while its request is in flight, others one by one. */
    private <T> List<Caller<T>> queue(int count, Callable<T> call) throws InterruptedException {
        List<Caller<T>> callers = callers(1, call);
        eventually(() -> node.asked.size() == 1);
        while (callers.size() < count) {
            callers.add(new Caller<>(call).awaitBlocked());
        }
        return callers;
    }

    private Object idOrCode() {
        try {
            return frond.segment("ticket");
        } catch (FrondException refusal) {
            return refusal.code();
        }
    }

    @Test
    void callsShareOnlyARequestThatBeginsAfterThem() throws Exception {
        Semaphore permits = holdRequests();
        List<Caller<Long>> callers = queue(20, () -> frond.segment("ticket"));
        permits.release(100);
        for (int i = 0; i < callers.size(); i++) {
            assertEquals(i + 1, callers.get(i).get());
        }
        assertEquals(Arrays.asList(1L, 19L), node.asked);
    }

    @Test
    void sharingCallsGetATagsLastIds() throws Exception {
        node.maxValue = 6;
        Semaphore permits = holdRequests();
        List<Caller<Object>> callers = queue(12, this::idOrCode);
        permits.release(100);
        for (int i = 0; i < callers.size(); i++) {
            assertEquals(i < 6 ? (Object) (i + 1L) : Code.EXHAUSTED, callers.get(i).get());
        }
    }

    @Test
    void anInterruptedCallerLeavesAndCostsNoId() throws Exception {
        Semaphore permits = holdRequests();
        List<Caller<String>> callers = queue(3, () -> idOrCode() + " " + Thread.interrupted());
        for (Caller<String> caller : callers.subList(0, 2)) {
            caller.thread.interrupt();
            assertEquals("INTERRUPTED true", caller.get());
        }
        permits.release(100);
        assertEquals("2 false", callers.get(2).get());
        assertEquals(Arrays.asList(1L, 1L), node.asked);
    }

    @Test
    void aSequenceLeasesAheadAtATenthAndServesThroughAnOutage() throws Exception {
        Sequence orders = frond.sequence("order");
        orders.fill(new long[99]);
        Thread.sleep(50);
        assertEquals(Arrays.asList(1000L), node.asked);
        assertEquals(100, orders.next());
        eventually(() -> node.asked.size() == 2);
        assertEquals(3000, node.asked.get(1));

        node.handler = (exchange, asked) -> FakeNode.refuse(exchange, 503, "unavailable");
        for (long id = 101; id <= 4000; id++) {
            assertEquals(id, orders.getAsLong());
        }
        assertRefused(Code.UNAVAILABLE, orders::next);
        node.handler = node::issue;
        assertEquals(4001, orders.next());
    }

    @Test
    void aSequenceRidesOutAShortOutage() {
        AtomicInteger failures = new AtomicInteger(3);
        node.handler = (exchange, asked) -> {
            if (failures.getAndDecrement() > 0) {
                FakeNode.refuse(exchange, 503, "unavailable");
            } else {
                node.issue(exchange, asked);
            }
        };
        assertEquals(1, frond.sequence("order").next());
    }

    @Test
    void shortLeasesGiveEveryIdOnce() throws Exception {
        node.longestLease = 70;
        node.maxValue = 8 * 20 * 101;
        Sequence orders = frond.sequence("order");
        int count = assertDistinct(callers(8, () -> {
            List<Long> ids = new ArrayList<>();
            long[] batch = new long[100];
            for (int i = 0; i < 20; i++) {
                ids.add(orders.next());
                orders.fill(batch);
                Arrays.stream(batch).forEach(ids::add);
            }
            return ids;
        }));
        assertEquals(node.maxValue, count);
        assertRefused(Code.EXHAUSTED, orders::next);
    }

    @Test
    void aFillThatCannotBeMetTakesNothing() {
        node.maxValue = 10;
        Sequence orders = frond.sequence("order");
        for (int i = 0; i < 100; i++) {
            assertRefused(Code.EXHAUSTED, () -> orders.fill(new long[11]));
        }
        assertEquals(1, orders.next());
        assertTrue(node.asked.size() < 50, "each refusal cost a request");
    }

    @Test
    void closingDropsWhatIsHeld() {
        Sequence orders = frond.sequence("order");
        orders.next();
        frond.close();
        assertRefused(Code.CLOSED, orders::next);
        assertRefused(Code.CLOSED, () -> frond.sequence("other").next());
        assertRefused(Code.CLOSED, () -> frond.snowflake("a"));
        assertRefused(Code.CLOSED, () -> frond.snowflakes("a", 2));
    }

    @Test
    void aBadNodeIsLeftAndAGoodOneKept() throws Exception {
        List<FakeNode.Handler> faults = Arrays.asList(
                (exchange, asked) -> Thread.sleep(60_000),
                (exchange, asked) -> FakeNode.refuse(exchange, 503, "unavailable"),
                (exchange, asked) -> FakeNode.refuse(exchange, 500, "internal"),
                (exchange, asked) -> FakeNode.refuse(exchange, 501, "not_configured"),
                (exchange, asked) -> FakeNode.send(exchange, 502, "text/plain", "Bad Gateway"),
                (exchange, asked) -> FakeNode.send(exchange, 200, "text/html", "<html>\n"),
                (exchange, asked) -> FakeNode.send(exchange, 200, "application/json", "{\"end\":\"5\"}"),
                (exchange, asked) -> {
                    exchange.getResponseHeaders().set("Content-Type", "text/plain");
                    exchange.sendResponseHeaders(200, 20);
                    exchange.getResponseBody().write("0\n".getBytes("UTF-8"));
                    exchange.getResponseBody().flush();
                    throw new IOException("cut short");
                });
        for (FakeNode.Handler fault : faults) {
            try (FakeNode bad = new FakeNode()) {
                bad.handler = fault;
                Frond.Builder options = Frond.builder().nodes(bad.address(), FakeNode.deadAddress(), node.address());
                try (Frond one = options.build(); Frond other = options.build()) {
                    assertTrue(one.sequence("order").next() > 0);
                    assertTrue(other.snowflake("a") > 0);
                    assertTrue(other.snowflake("a") > 0);
                }
                assertEquals(2, bad.asked.size(), "one request from each client");
            }
        }
    }

    @Test
    void whenAllNodesFailEachFailureIsNamed() throws Exception {
        node.handler = (exchange, asked) -> FakeNode.refuse(exchange, 501, "not_configured");
        assertRefused(Code.NOT_CONFIGURED, frond::uuid);
        String dead = FakeNode.deadAddress();
        try (Frond two = Frond.builder().nodes(dead, node.address()).build()) {
            FrondException refusal = assertRefused(Code.UNAVAILABLE, two::uuid);
            assertTrue(refusal.getMessage().contains(dead) && refusal.getMessage().contains(node.address()), refusal.getMessage());
            assertEquals(2, refusal.getSuppressed().length);
        }
    }

    @Test
    void badOptionsAreRefused() {
        for (String address : new String[] {"", "ftp://a", "http://", "a:port", "a:80800", "http://a?x", "a b", "http://user:secret@a"}) {
            assertThrows(IllegalArgumentException.class, () -> Frond.builder().nodes(address).build(), address);
        }
        Frond.builder().nodes(" HTTP://frond_1:8080/ ", "[::1]:8080", "https://ids.example/frond").build().close();
        assertThrows(IllegalArgumentException.class, () -> Frond.builder().token("a\r\nb: c"));
        assertThrows(IllegalArgumentException.class, () -> Frond.builder().patience(Duration.ZERO));
    }
}
