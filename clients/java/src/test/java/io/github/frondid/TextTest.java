package io.github.frondid;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Collections;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;

class TextTest {
    private static final String PROBLEM =
            "{\"status\": 404, \"detail\":\"no \\\"code\\\":\\\"x\\\" \\u003c\\\\\\n订\", \"code\" : \"unknown_tag\"}";

    @Test
    void stringsAreUnescapedAndNotSearched() {
        Map<String, String> members = Text.strings(PROBLEM);
        assertEquals("no \"code\":\"x\" <\\\n订", members.get("detail"));
        assertEquals("unknown_tag", members.get("code"));
        assertTrue(Text.strings("<p>" + PROBLEM).isEmpty());
    }

    @Test
    void aLongStringNeedsNoStack() {
        String escapes = String.join("", Collections.nCopies(200_000, "a\\n"));
        assertEquals(400_000, Text.strings("{\"detail\":\"" + escapes + "\"}").get("detail").length());
    }

    @Test
    void garbledAnswersGiveNoMoreThanTheyHold() {
        Random random = new Random(1);
        for (int i = 0; i < 20_000; i++) {
            char[] text = PROBLEM.substring(0, 1 + random.nextInt(PROBLEM.length())).toCharArray();
            for (int changes = random.nextInt(4); changes > 0; changes--) {
                text[random.nextInt(text.length)] = "\"\\u{},:0".charAt(random.nextInt(8));
            }
            assertTrue(Text.strings(new String(text)).values().stream().mapToInt(String::length).sum() < text.length);
        }
    }
}
