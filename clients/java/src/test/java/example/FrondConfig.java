package example;

import io.github.frondid.Frond;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.stereotype.Component;

// Not @Configuration, whose proxy Debian's build of Spring cannot make. One bean needs none.
@Component
public class FrondConfig {
    @Bean
    public Frond frond(@Value("${ids.nodes}") String nodes, @Value("${ids.token:}") String token) {
        return Frond.builder().nodes(nodes).token(token).build();
    }
}
