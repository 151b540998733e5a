package example;

import io.github.frondid.Frond;
import org.springframework.beans.factory.annotation.Value;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Configuration;

@Configuration
public class FrondConfig {
    @Bean
    public Frond frond(@Value("${ids.nodes}") String nodes, @Value("${ids.token:}") String token) {
        return Frond.builder().nodes(nodes).token(token).build();
    }
}
