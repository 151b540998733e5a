package io.github.frondid;

import static io.github.frondid.Checks.assertRefused;
import static io.github.frondid.Checks.setting;
import static org.junit.jupiter.api.Assertions.assertEquals;

import example.FrondConfig;
import example.SegmentService;
import io.github.frondid.FrondException.Code;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.springframework.context.annotation.AnnotationConfigApplicationContext;
import org.springframework.core.env.MapPropertySource;

/** Runs the classes that docs/clients.md shows. */
class SpringIT {
    @Test
    void theBeanServesLeafsCallersAndClosesWithTheContext() throws Exception {
        Map<String, Object> properties = new HashMap<>();
        properties.put("ids.nodes", FakeNode.deadAddress() + ", " + setting("NODE"));
        properties.put("ids.token", setting("TOKEN"));
        SegmentService service;
        try (AnnotationConfigApplicationContext spring = new AnnotationConfigApplicationContext()) {
            spring.getEnvironment().getPropertySources().addFirst(new MapPropertySource("test", properties));
            spring.register(FrondConfig.class, SegmentService.class);
            spring.refresh();
            service = spring.getBean(SegmentService.class);
            assertEquals(5000, service.getId("user"));
            assertEquals(5001, service.getId("user"));
        }
        assertRefused(Code.CLOSED, () -> service.getId("user"));
    }
}
