package io.github.frondid;

import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.nio.charset.StandardCharsets;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** A server that answers as a test tells it, and keeps the count or size of each request. */
final class FakeNode implements AutoCloseable {
    interface Handler {
        void answer(HttpExchange exchange, long asked) throws Exception;
    }

    final List<Long> asked = new CopyOnWriteArrayList<>();
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final HttpServer server;
    private long next = 1;

    volatile Handler handler = this::issue;
    /** The most IDs in a lease, and the last ID. */
    volatile long longestLease = Long.MAX_VALUE, maxValue = Long.MAX_VALUE - 1;

    FakeNode() throws IOException {
        System.setProperty("sun.net.httpserver.nodelay", "true");
        server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
        server.setExecutor(threads);
        server.createContext("/", exchange -> {
            long count = Long.parseLong(exchange.getRequestURI().getQuery().replaceAll(".*(?:count|size)=(\\d+).*", "$1"));
            Handler now = handler;
            asked.add(count);
            try {
                now.answer(exchange, count);
            } catch (Exception failure) {
                throw new IOException(failure);
            }
        });
        server.start();
    }

    String address() {
        return "127.0.0.1:" + server.getAddress().getPort();
    }

    static String deadAddress() throws IOException {
        try (ServerSocket socket = new ServerSocket(0, 0, InetAddress.getLoopbackAddress())) {
            return "127.0.0.1:" + socket.getLocalPort();
        }
    }

    /** Answers as a healthy node does. */
    synchronized void issue(HttpExchange exchange, long asked) throws IOException {
        boolean lease = exchange.getRequestURI().getPath().contains("/lease/");
        long left = maxValue + 1 - next;
        long count = lease ? Math.min(asked, Math.min(longestLease, left)) : asked;
        if (count == 0 || count > left) {
            refuse(exchange, 409, "exhausted");
        } else if (lease) {
            send(exchange, 200, "application/json", "{\"start\":\"" + next + "\",\"end\":\"" + (next += count) + "\"}");
        } else {
            StringBuilder ids = new StringBuilder();
            while (count-- > 0) {
                ids.append(next++).append('\n');
            }
            send(exchange, 200, "text/plain", ids.toString());
        }
    }

    static void refuse(HttpExchange exchange, int status, String code) throws IOException {
        send(exchange, status, "application/problem+json", "{\"status\":" + status + ",\"code\":\"" + code + "\",\"detail\":\"no\"}");
    }

    static void send(HttpExchange exchange, int status, String type, String body) throws IOException {
        byte[] bytes = body.getBytes(StandardCharsets.UTF_8);
        exchange.getResponseHeaders().set("Content-Type", type);
        exchange.sendResponseHeaders(status, bytes.length);
        exchange.getResponseBody().write(bytes);
        exchange.close();
    }

    @Override
    public void close() {
        threads.shutdownNow();
        server.stop(0);
    }
}
