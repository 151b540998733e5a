package io.github.frondid;

import java.io.UnsupportedEncodingException;
import java.net.URLEncoder;

/** Requests' paths and queries, which lack only the number of IDs at their end. */
final class Routes {
    private Routes() {}

    static String segment(String tag) {
        return "/api/segment/get/" + escape(tag) + "?count=";
    }

    static String lease(String tag) {
        return "/api/segment/lease/" + escape(tag) + "?size=";
    }

    static String snowflake(String key) {
        return "/api/snowflake/get/" + escape(key) + "?count=";
    }

    private static String escape(String key) {
        if (key == null || key.isEmpty() || key.equals(".") || key.equals("..") || key.contains("/")) {
            throw new FrondException(FrondException.Code.INVALID_REQUEST, Text.quote(key) + " cannot be a tag or a key");
        }
        try {
            return URLEncoder.encode(key, "UTF-8").replace("+", "%20");
        } catch (UnsupportedEncodingException impossible) {
            throw new AssertionError(impossible);
        }
    }
}
