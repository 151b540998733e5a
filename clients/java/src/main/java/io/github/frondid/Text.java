package io.github.frondid;

import java.util.HashMap;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads what nodes answer. Java 8 has no JSON reader, and the client has no dependencies. */
final class Text {
    // Possessive, so that a long string costs no stack.
    private static final String STRING = "\"((?:[^\"\\\\]++|\\\\u\\p{XDigit}{4}|\\\\[\"\\\\/bfnrt])*+)\"";
    private static final Pattern MEMBER = Pattern.compile("\\G\\s*+[{,]\\s*+" + STRING + "\\s*+:\\s*+(?:" + STRING + "|[\\w.+-]++)");
    private static final int LONGEST_QUOTE = 80;

    private Text() {}

    /** Returns the strings in a flat JSON object, as far as it can be read. */
    static Map<String, String> strings(String json) {
        Map<String, String> members = new HashMap<>();
        for (Matcher member = MEMBER.matcher(json); member.find(); ) {
            if (member.group(2) != null) {
                members.put(unescape(member.group(1)), unescape(member.group(2)));
            }
        }
        return members;
    }

    private static String unescape(String escaped) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < escaped.length(); i++) {
            if (escaped.charAt(i) != '\\') {
                text.append(escaped.charAt(i));
            } else if (escaped.charAt(++i) == 'u') {
                text.append((char) Integer.parseInt(escaped.substring(i + 1, i + 5), 16));
                i += 4;
            } else {
                text.append("\"\\/\b\f\n\r\t".charAt("\"\\/bfnrt".indexOf(escaped.charAt(i))));
            }
        }
        return text.toString();
    }

    /** Refuses a sign and leading zeros, which a number would lose. */
    static long number(String id) {
        try {
            long number = Long.parseLong(id);
            if (id.charAt(0) >= '1' || id.equals("0")) {
                return number;
            }
        } catch (NumberFormatException notANumber) {
            // Refused below.
        }
        throw new FrondException(FrondException.Code.CONFLICT, "the ID " + quote(id) + " is not a number; use formatted() for this tag");
    }

    /** Makes any text fit for one line of a log. */
    static String quote(String text) {
        if (text == null) {
            return "null";
        }
        return '"' + text.substring(0, Math.min(text.length(), LONGEST_QUOTE)).replaceAll("\\p{Cc}", "?") + '"';
    }
}
