package io.github.frondid;

import io.github.frondid.FrondException.Code;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.SocketTimeoutException;
import java.net.URI;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLSocketFactory;

/** Asks a cluster's nodes, and stays with one while that answers. */
final class Nodes {
    /** Bounds the last node's answer, and any node's body. */
    private static final int LONGEST_ATTEMPT_MS = 5000;
    /** Above the largest batch of the longest IDs. */
    private static final int MOST_ANSWER_BYTES = 64 << 20;

    private interface Parser<T> {
        T parse(String body) throws IOException;
    }

    private final List<String> bases;
    private final String token;
    private final int patienceMs;
    private final SSLSocketFactory tls;
    private final AtomicInteger current = new AtomicInteger();

    /** The token may be empty, and tls null for the JVM's own. */
    Nodes(List<String> bases, String token, int patienceMs, SSLSocketFactory tls) {
        this.bases = bases;
        this.token = token;
        this.patienceMs = patienceMs;
        this.tls = tls;
    }

    /** Returns exactly count IDs, from one answer. */
    String[] get(String route, int count) {
        // Newer JVMs spend a millisecond testing a kept connection before each POST.
        // A GET needs a query that never repeats, lest a careless cache repeat its answer.
        String path = route + count + "&once=" + Long.toHexString(ThreadLocalRandom.current().nextLong());
        return call("GET", path, "text/plain", body -> {
            String[] ids = body.split("\n");
            if (ids.length != count || !body.endsWith("\n")) {
                throw new IOException(Text.quote(body) + " is not " + count + " IDs");
            }
            return ids;
        });
    }

    /** Returns from 1 to size IDs. */
    Range lease(String route, long size) {
        return call("POST", route + size, "application/json", body -> {
            Map<String, String> lease = Text.strings(body);
            try {
                long start = Long.parseLong(lease.get("start"));
                long end = Long.parseLong(lease.get("end"));
                if (0 <= start && start < end && end - start <= size) {
                    return new Range(start, end);
                }
            } catch (NumberFormatException notANumber) {
                // Refused below.
            }
            throw new IOException(Text.quote(body) + " is no lease of up to " + size + " IDs");
        });
    }

    /**
     * Asks each node in turn until one gives an answer that parses, or a refusal that no other
     * would lift. Repeating a request is safe: at worst it leaves a gap.
     */
    private <T> T call(String method, String path, String mediaType, Parser<T> parser) {
        int first = current.get();
        List<FrondException> failures = new ArrayList<>();
        for (int i = 0; i < bases.size(); i++) {
            int index = (first + i) % bases.size();
            String base = bases.get(index);
            int timeoutMs = i == bases.size() - 1 ? Math.max(patienceMs, LONGEST_ATTEMPT_MS) : patienceMs;
            try {
                T answer = parser.parse(request(method, base + path, mediaType, timeoutMs));
                current.compareAndSet(first, index);
                return answer;
            } catch (FrondException refusal) {
                if (refusal.code() != Code.UNAVAILABLE && refusal.code() != Code.NOT_CONFIGURED) {
                    current.compareAndSet(first, index);
                    throw refusal;
                }
                failures.add(new FrondException(refusal.code(), base + ": " + refusal.getMessage()));
            } catch (IOException failure) {
                failures.add(new FrondException(Code.UNAVAILABLE, base + ": " + failure, failure));
            }
        }
        throw allFailed(failures);
    }

    private static FrondException allFailed(List<FrondException> failures) {
        if (failures.stream().allMatch(failure -> failure.code() == Code.NOT_CONFIGURED)) {
            return failures.get(0);
        }
        String each = failures.stream().map(Throwable::getMessage).collect(Collectors.joining("; "));
        FrondException all = new FrondException(Code.UNAVAILABLE, "no node could answer: " + each);
        failures.forEach(all::addSuppressed);
        return all;
    }

    private String request(String method, String url, String mediaType, int timeoutMs) throws IOException {
        HttpURLConnection http = (HttpURLConnection) URI.create(url).toURL().openConnection();
        if (tls != null && http instanceof HttpsURLConnection) {
            ((HttpsURLConnection) http).setSSLSocketFactory(tls);
        }
        http.setRequestMethod(method);
        http.setConnectTimeout(timeoutMs);
        http.setReadTimeout(timeoutMs);
        http.setUseCaches(false);
        http.setInstanceFollowRedirects(false);
        http.setRequestProperty("Accept", mediaType);
        if (!token.isEmpty()) {
            http.setRequestProperty("Authorization", "Bearer " + token);
        }
        try {
            if (method.equals("POST")) {
                // Sends Content-Length: 0, without which some proxies refuse a POST.
                http.setDoOutput(true);
                http.getOutputStream().close();
            }
            return answer(http, mediaType);
        } catch (IOException failure) {
            http.disconnect();
            throw failure;
        }
    }

    private static String answer(HttpURLConnection http, String mediaType) throws IOException {
        int status = http.getResponseCode();
        String body = read(status < 400 ? http.getInputStream() : http.getErrorStream(), http.getContentLengthLong());
        if (status == 200 && String.valueOf(http.getContentType()).startsWith(mediaType)) {
            return body;
        }
        Map<String, String> problem = Text.strings(body);
        if (status < 400 || !problem.containsKey("code")) {
            throw new IOException("it answered with status " + status + ", and not as Frond does");
        }
        throw new FrondException(Code.named(problem.get("code")), problem.get("detail"));
    }

    /** Reads a body to its end, which frees the connection for the next request. */
    private static String read(InputStream stream, long length) throws IOException {
        if (stream == null) {
            return "";
        }
        long deadline = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(LONGEST_ATTEMPT_MS);
        byte[] part = new byte[length > 0 && length < 8192 ? (int) length : 8192];
        ByteArrayOutputStream body = new ByteArrayOutputStream(part.length);
        try (InputStream in = stream) {
            for (int n; (n = in.read(part)) >= 0; body.write(part, 0, n)) {
                if (body.size() > MOST_ANSWER_BYTES || System.nanoTime() - deadline > 0) {
                    throw new SocketTimeoutException("the answer does not end");
                }
            }
        }
        // The JVM takes a connection that closes early for the end of the body.
        if (body.size() < length) {
            throw new IOException("the answer was cut short");
        }
        return body.toString("UTF-8");
    }
}
