package io.github.frondid;

import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.Supplier;

/**
 * The threads that make requests. Callers only wait, so that interrupting one ends its wait and
 * harms no request that others share. Idle threads end, and none keeps the JVM alive.
 */
final class Background {
    private final ExecutorService threads = Executors.newCachedThreadPool(task -> {
        Thread thread = new Thread(task, "frond-client");
        thread.setDaemon(true);
        return thread;
    });

    /** Starts task, and returns false if the client is closed. */
    boolean start(Runnable task) {
        try {
            threads.execute(task);
            return true;
        } catch (RejectedExecutionException closed) {
            return false;
        }
    }

    /** Waits for what task returns. */
    <T> T run(Supplier<T> task) {
        try {
            return await(threads.submit(task::get));
        } catch (RejectedExecutionException closed) {
            throw FrondException.closed();
        }
    }

    static <T> T await(Future<T> future) {
        try {
            return future.get();
        } catch (InterruptedException interrupted) {
            Thread.currentThread().interrupt();
            throw new FrondException(FrondException.Code.INTERRUPTED, "interrupted while waiting for a node", interrupted);
        } catch (ExecutionException failed) {
            throw refusal(failed.getCause()).forCaller();
        }
    }

    /** Whatever ends a request must reach those who wait for it, or they would wait for ever. */
    static FrondException refusal(Throwable failure) {
        if (failure instanceof FrondException) {
            return (FrondException) failure;
        }
        return new FrondException(FrondException.Code.UNAVAILABLE, "the request failed: " + failure, failure);
    }

    boolean isClosed() {
        return threads.isShutdown();
    }

    void close() {
        threads.shutdownNow();
    }
}
