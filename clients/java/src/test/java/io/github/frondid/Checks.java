package io.github.frondid;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.github.frondid.FrondException.Code;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.function.BooleanSupplier;
import org.junit.jupiter.api.function.Executable;

final class Checks {
    private Checks() {}

    /** Returns what e2e/clients says of the nodes that it has started. */
    static String setting(String name) {
        String value = System.getenv("TEST_" + name);
        assertNotNull(value, "this test needs real nodes: run scripts/test");
        return value;
    }

    static FrondException assertRefused(Code code, Executable call) {
        FrondException refusal = assertThrows(FrondException.class, call);
        assertEquals(code, refusal.code(), refusal.getMessage());
        return refusal;
    }

    static void eventually(BooleanSupplier holds) throws InterruptedException {
        for (int i = 0; !holds.getAsBoolean(); i++) {
            assertTrue(i < 20_000, "waited in vain");
            Thread.sleep(1);
        }
    }

    /** A call on a thread of its own. */
    static final class Caller<T> extends FutureTask<T> {
        final Thread thread = new Thread(this);

        Caller(Callable<T> call) {
            super(call);
            thread.setDaemon(true);
            thread.start();
        }

        Caller<T> awaitBlocked() throws InterruptedException {
            eventually(() -> thread.getState() == Thread.State.WAITING);
            return this;
        }
    }

    static <T> List<Caller<T>> callers(int count, Callable<T> call) {
        List<Caller<T>> callers = new ArrayList<>();
        while (callers.size() < count) {
            callers.add(new Caller<>(call));
        }
        return callers;
    }

    /** Checks that no ID repeats within or between the callers' lists, and returns how many there are. */
    static int assertDistinct(List<Caller<List<Long>>> callers) throws Exception {
        List<Long> all = new ArrayList<>();
        for (Caller<List<Long>> caller : callers) {
            all.addAll(caller.get());
        }
        long[] sorted = all.stream().mapToLong(id -> id).sorted().toArray();
        for (int i = 1; i < sorted.length; i++) {
            assertTrue(sorted[i - 1] < sorted[i], "an ID was issued twice");
        }
        return sorted.length;
    }
}
