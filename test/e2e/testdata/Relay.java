import java.time.Duration;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsBuilder;
import org.apache.kafka.streams.kstream.Repartitioned;

/**
 * A Kafka Streams application in a group of the type "streams" (KIP-1071). It passes the values of a
 * topic through a repartition topic and prints them, and leaves its group when its input ends.
 * Arguments: the bootstrap addresses, the application ID, the topic and a state directory.
 */
public class Relay {
    public static void main(String[] args) throws Exception {
        Properties settings = new Properties();
        settings.put("bootstrap.servers", args[0]);
        settings.put("application.id", args[1]);
        settings.put("state.dir", args[3]);
        settings.put("group.protocol", "streams");
        settings.put("client.id", "relay");
        settings.put("commit.interval.ms", "100");
        settings.put("default.key.serde", Serdes.StringSerde.class);
        settings.put("default.value.serde", Serdes.StringSerde.class);

        StreamsBuilder builder = new StreamsBuilder();
        builder.<String, String>stream(args[2])
            .selectKey((key, value) -> value)
            .repartition(Repartitioned.as("by-value"))
            .foreach((key, value) -> System.out.println(value));
        KafkaStreams streams = new KafkaStreams(builder.build(), settings);
        streams.start();
        System.in.readAllBytes();
        streams.close(CloseOptions.groupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP)
            .withTimeout(Duration.ofMinutes(1)));
    }
}
