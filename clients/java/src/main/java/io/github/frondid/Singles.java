package io.github.frondid;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * Lets concurrent calls for single IDs share a request.
 *
 * <p>A route has one request in flight, and a call joins only a request that has not begun. So its
 * ID is issued after the call began and before it returns, which keeps a strict tag's order. No ID
 * is fetched ahead of its caller.
 */
final class Singles {
    /** The most IDs that a node gives in one answer. */
    private static final int MOST_COUNT = 100_000;

    private final Nodes nodes;
    private final Background background;
    /** The calls for a route's next request. A route is in it just while a thread serves it. */
    private final Map<String, List<CompletableFuture<String>>> waiting = new HashMap<>();

    Singles(Nodes nodes, Background background) {
        this.nodes = nodes;
        this.background = background;
    }

    String get(String route) {
        CompletableFuture<String> call = new CompletableFuture<>();
        synchronized (waiting) {
            if (!waiting.containsKey(route)) {
                if (!background.start(() -> serve(route))) {
                    throw FrondException.closed();
                }
                waiting.put(route, new ArrayList<>());
            }
            waiting.get(route).add(call);
        }
        try {
            return Background.await(call);
        } catch (FrondException failure) {
            // An interrupted caller has left, and needs no ID.
            call.cancel(false);
            throw failure;
        }
    }

    /** Makes one request after another, until nobody waits. */
    private void serve(String route) {
        while (true) {
            List<CompletableFuture<String>> calls;
            synchronized (waiting) {
                calls = waiting.put(route, new ArrayList<>());
                calls.removeIf(CompletableFuture::isCancelled);
                if (calls.isEmpty()) {
                    waiting.remove(route);
                    return;
                }
            }
            try {
                answer(route, calls);
            } catch (RuntimeException | Error failure) {
                calls.forEach(call -> call.completeExceptionally(failure));
            }
        }
    }

    /** A node meets a request whole or not at all, so a tag's last IDs are asked for in ever smaller parts. */
    private void answer(String route, List<CompletableFuture<String>> calls) {
        if (background.isClosed()) {
            throw FrondException.closed();
        }
        for (int answered = 0, count = MOST_COUNT; answered < calls.size(); ) {
            count = Math.min(count, calls.size() - answered);
            try {
                for (String id : nodes.get(route, count)) {
                    calls.get(answered++).complete(id);
                }
            } catch (FrondException refusal) {
                if (refusal.code() != FrondException.Code.EXHAUSTED || count == 1) {
                    throw refusal;
                }
                count /= 2;
            }
        }
    }
}
