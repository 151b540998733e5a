package io.github.frondid;

import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.LongSupplier;

/**
 * Serves a plain tag's IDs from leased ranges, at the cost of an atomic addition. It leases the next
 * range in the background when a tenth of the current one is gone, sized by its rate.
 *
 * <pre>
 *         current range                      next range
 * |-issued-|==window==|-------------|   |--------------------------|
 *                     ^ 10%: the window ends here until the next range is asked for
 * </pre>
 *
 * <p>Its IDs rise while the client stays with one node. Between programs they rise only as a trend;
 * where order matters, use a strict tag. It is safe for any number of threads.
 */
public final class Sequence implements LongSupplier {
    private static final long FIRST_PAUSE_NS = TimeUnit.MILLISECONDS.toNanos(20);
    private static final long LONGEST_PAUSE_NS = TimeUnit.MILLISECONDS.toNanos(500);
    /** How long callers wait through an outage. In a longer one they are better off hearing of it. */
    private static final long RIDE_OUT_NS = TimeUnit.SECONDS.toNanos(5);
    /** How long a refusal answers for the nodes, so that callers of an exhausted tag do not each cost a request. */
    private static final long REFUSAL_LIFE_NS = TimeUnit.MILLISECONDS.toNanos(500);

    /** Keeps the contended counter off the cache line of the fields that are only read. */
    @SuppressWarnings("serial")
    private static class PaddedCounter extends AtomicLong {
        long pad1, pad2, pad3, pad4, pad5, pad6, pad7;
    }

    /** What callers take without the lock. ID before+i belongs to whoever counts up to i, for i ≤ size. */
    @SuppressWarnings("serial")
    private static final class Window extends PaddedCounter {
        final long before;
        final long size;

        Window(long before, long size) {
            this.before = before;
            this.size = size;
        }
    }

    private volatile Window window = new Window(0, 0);

    private final String route;
    private final Nodes nodes;
    private final Background background;

    private final ReentrantLock mutex = new ReentrantLock();
    private final LeaseSizes sizes;
    /** The window is the start of the first. */
    private final ArrayDeque<Range> held = new ArrayDeque<>();
    private long left;
    /** Not counting the open window. */
    private long issued;
    /** What waiting callers ask for. */
    private long needed;
    /** One try of every node, and what waiting callers are told of it. Null when no lease is under way. */
    private CompletableFuture<FrondException> attempt;
    private FrondException refused;
    private long refusedAtNs;

    Sequence(String route, Nodes nodes, Background background, LeaseSizes sizes) {
        this.route = route;
        this.nodes = nodes;
        this.background = background;
        this.sizes = sizes;
    }

    /**
     * Returns the next ID.
     *
     * @throws FrondException if none is held and none can be leased
     */
    public long next() {
        Window w = window;
        long before = w.before;
        long size = w.size;
        long i = w.incrementAndGet();
        return i <= size ? before + i : nextLocked();
    }

    /** The same as {@link #next}. */
    @Override
    public long getAsLong() {
        return next();
    }

    private long nextLocked() {
        long[] id = new long[1];
        fill(id);
        return id[0];
    }

    /**
     * Fills ids with the next IDs.
     *
     * @throws FrondException if too few are held and no more can be leased; it then takes none
     */
    public void fill(long[] ids) {
        lock();
        try {
            // A node may cut a lease short, so that it takes several.
            while (left < ids.length) {
                awaitLease(ids.length);
            }
            for (int filled = 0; filled < ids.length; ) {
                Range first = held.getFirst();
                long count = Math.min(ids.length - filled, first.size());
                for (long id = first.start; id < first.start + count; id++) {
                    ids[filled++] = id;
                }
                consume(count);
            }
        } finally {
            unlock();
        }
    }

    private void awaitLease(int count) {
        FrondException failure = refusal();
        if (failure == null) {
            CompletableFuture<FrondException> awaited = startLease();
            needed += count;
            unlock();
            try {
                failure = Background.await(awaited);
            } finally {
                lock();
                needed -= count;
            }
        }
        if (failure != null && left < count) {
            throw failure.forCaller();
        }
    }

    /** Gives up the first count IDs of the first range. */
    private void consume(long count) {
        left -= count;
        issued += count;
        Range first = held.getFirst();
        first.start += count;
        if (first.size() == 0) {
            held.removeFirst();
        }
    }

    /** Forgets the IDs held. */
    void drop() {
        lock();
        held.clear();
        left = 0;
        unlock();
    }

    /** Takes the lock and shuts the window, after which held is exact. */
    private void lock() {
        mutex.lock();
        Window w = window;
        long used = Math.min(w.getAndSet(w.size), w.size);
        if (used > 0) {
            consume(used);
        }
    }

    /** Opens a new window and starts the lease that is due. */
    private void unlock() {
        try {
            long untilDue = left - sizes.dueAt();
            long size = held.isEmpty() ? 0 : held.getFirst().size();
            // One short, so that the caller who makes the lease due starts it.
            size = untilDue > 0 ? Math.min(size, untilDue - 1) : size;
            window = new Window(size == 0 ? 0 : held.getFirst().start - 1, size);
            if (untilDue <= 0 && refusal() == null) {
                startLease();
            }
        } finally {
            mutex.unlock();
        }
    }

    /** Returns why the nodes need not be asked just now, or null. */
    private FrondException refusal() {
        if (background.isClosed()) {
            return FrondException.closed();
        }
        return System.nanoTime() - refusedAtNs < REFUSAL_LIFE_NS ? refused : null;
    }

    /** Returns the attempt under way, which it starts if need be. */
    private CompletableFuture<FrondException> startLease() {
        if (attempt == null) {
            if (!background.start(this::leaseUntilAnswered)) {
                return CompletableFuture.completedFuture(FrondException.closed());
            }
            attempt = new CompletableFuture<>();
        }
        return attempt;
    }

    private void leaseUntilAnswered() {
        long beganNs = System.nanoTime();
        for (long pauseNs = FIRST_PAUSE_NS; !tryLease(beganNs); pauseNs = Math.min(2 * pauseNs, LONGEST_PAUSE_NS)) {
            LockSupport.parkNanos(pauseNs);
        }
    }

    /** Makes one attempt, and returns whether it got a lease or a refusal. */
    private boolean tryLease(long beganNs) {
        lock();
        long askedAtNs = System.nanoTime();
        long issuedThen = issued;
        long size = sizes.next(issued, needed - left, askedAtNs);
        unlock();

        Range leased = null;
        FrondException failure = null;
        try {
            leased = background.isClosed() ? null : nodes.lease(route, size);
        } catch (RuntimeException | Error thrown) {
            failure = Background.refusal(thrown);
        }

        lock();
        CompletableFuture<FrondException> ended = attempt;
        attempt = null;
        if (background.isClosed()) {
            failure = FrondException.closed();
        } else if (failure == null) {
            sizes.leased(leased.size(), issuedThen, askedAtNs);
            held.addLast(leased);
            left += leased.size();
        } else if (failure.code() == FrondException.Code.UNAVAILABLE) {
            attempt = new CompletableFuture<>();
            failure = System.nanoTime() - beganNs < RIDE_OUT_NS ? null : failure;
        } else {
            refused = failure;
            refusedAtNs = System.nanoTime();
        }
        boolean answered = attempt == null;
        ended.complete(failure);
        unlock();
        return answered;
    }
}
