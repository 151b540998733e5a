import io.github.frondid.Frond;
import io.github.frondid.Sequence;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntSupplier;

/**
 * The Java client's side of scripts/bench. For each line "CASE THREADS SECONDS" that it reads, it
 * runs the case against the node named by its argument, and prints IDs a second.
 */
public final class Measure {
    /** How many IDs a loop in memory takes between looks at the clock. */
    private static final int STRIDE = 1 << 16;

    /** Takes the loops' sums, so that they use each ID as a program would. */
    private static volatile long sink;

    public static void main(String[] args) throws Exception {
        // The JVM keeps five connections to a host, which would slow the case of a request for each call.
        System.setProperty("http.maxConnections", "256");
        BufferedReader orders = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line; (line = orders.readLine()) != null; ) {
            String[] order = line.split(" ");
            // Each measurement has a new client, so that it pays for every lease.
            try (Frond frond = Frond.builder().nodes(args).build()) {
                System.out.println(rate(work(order[0], frond), Integer.parseInt(order[1]), Double.parseDouble(order[2])));
            }
        }
    }

    /** Returns a function that takes some IDs, and says how many. */
    private static IntSupplier work(String name, Frond frond) {
        AtomicLong counter = new AtomicLong();
        Sequence sequence = frond.sequence("order");
        switch (name) {
            case "atomic":
                return () -> addStride(counter);
            case "sequence":
                return () -> takeStride(sequence);
            case "snowflake":
                return () -> Long.signum(frond.snowflake("order"));
            case "snowflake-each":
                return () -> frond.snowflakes("order", 1).length;
            default:
                throw new IllegalArgumentException(name);
        }
    }

    private static int addStride(AtomicLong counter) {
        long sum = 0;
        for (int i = 0; i < STRIDE; i++) {
            sum += counter.incrementAndGet();
        }
        sink = sum;
        return STRIDE;
    }

    private static int takeStride(Sequence sequence) {
        long sum = 0;
        for (int i = 0; i < STRIDE; i++) {
            sum += sequence.next();
        }
        sink = sum;
        return STRIDE;
    }

    private static double rate(IntSupplier work, int threads, double seconds) throws Exception {
        long beganNs = System.nanoTime();
        List<FutureTask<Long>> counts = new ArrayList<>();
        while (counts.size() < threads) {
            FutureTask<Long> count = new FutureTask<>(() -> {
                long ids = 0;
                while (System.nanoTime() - beganNs < seconds * 1e9) {
                    ids += work.getAsInt();
                }
                return ids;
            });
            counts.add(count);
            new Thread(count).start();
        }
        long total = 0;
        for (FutureTask<Long> count : counts) {
            total += count.get();
        }
        return total * 1e9 / (System.nanoTime() - beganNs);
    }
}
