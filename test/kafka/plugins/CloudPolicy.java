import java.util.Map;
import java.util.Set;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.server.policy.CreateTopicPolicy;

/** Rules like Confluent Cloud's. Kafka's own topics, and those named exempt-*, are free of them. */
public class CloudPolicy implements CreateTopicPolicy {
    private static final Set<String> FREE = Set.of(
        "cleanup.policy", "retention.ms", "retention.bytes", "min.compaction.lag.ms", "message.timestamp.type",
        "message.timestamp.difference.max.ms", "message.timestamp.before.max.ms", "message.timestamp.after.max.ms");

    private record Range(long min, long max) {}

    private static final Map<String, Range> BOUNDED = Map.of(
        "segment.bytes", new Range(50 << 20, 1 << 30),
        "segment.ms", new Range(600_000, Long.MAX_VALUE),
        "max.message.bytes", new Range(0, 8 << 20),
        "min.insync.replicas", new Range(1, 2),
        "max.compaction.lag.ms", new Range(21_600_000, Long.MAX_VALUE),
        "delete.retention.ms", new Range(0, 60_566_400_000L));

    @Override
    public void validate(RequestMetadata request) {
        if (request.topic().startsWith("__") || request.topic().startsWith("exempt-")) {
            return;
        }
        if (request.replicationFactor() == null || request.replicationFactor() != 3) {
            throw new PolicyViolationException("A topic must have 3 replicas.");
        }
        request.configs().forEach((name, value) -> {
            Range range = BOUNDED.get(name);
            if (range == null ? !FREE.contains(name) : Long.parseLong(value) < range.min() || Long.parseLong(value) > range.max()) {
                throw new PolicyViolationException(name + " may not be " + value + ".");
            }
        });
    }

    @Override
    public void configure(Map<String, ?> configs) {}

    @Override
    public void close() {}
}
