package example;

import io.github.frondid.Frond;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.stereotype.Service;

@Service
public class SegmentService {
    @Autowired private Frond frond;

    public long getId(String key) {
        return frond.sequence(key).next();
    }
}
