import java.io.*;
import java.math.BigDecimal;
import java.time.*;
import java.util.*;
import org.apache.avro.*;
import org.apache.avro.data.TimeConversions;
import org.apache.avro.generic.*;
import org.apache.avro.io.*;

/** Prints an order in hex: with plain blocks, with sized blocks, and as read from the given hex and written again. */
public class Orders {
  public static void main(String[] args) throws IOException {
    Schema schema = new Schema.Parser().parse(new File(args[0]));
    GenericData model = new GenericData();
    model.addLogicalTypeConversion(new Conversions.DecimalConversion());
    model.addLogicalTypeConversion(new TimeConversions.TimestampMicrosConversion());
    model.addLogicalTypeConversion(new TimeConversions.DateConversion());

    GenericRecord parent = new GenericRecordBuilder(schema)
        .set("id", Long.MIN_VALUE).set("total", new BigDecimal("1.28"))
        .set("at", Instant.EPOCH).set("due", LocalDate.of(1969, 12, 31)).build();
    GenericRecord order = new GenericRecordBuilder(schema)
        .set("id", Long.MAX_VALUE).set("note", "caf\u00e9 \ud83d\ude00")
        .set("state", new GenericData.EnumSymbol(schema.getField("state").schema(), "PAID"))
        .set("total", new BigDecimal("-12345678901234567890.05"))
        .set("at", Instant.parse("2026-01-02T03:04:05.678901Z")).set("due", LocalDate.of(2026, 2, 28))
        .set("weights", List.of(0.1, 1e300, Double.NaN)).set("counts", new TreeMap<>(Map.of("a", -1, "b", 2)))
        .set("digest", new GenericData.Fixed(schema.getField("digest").schema().getTypes().get(1), new byte[] {0, -1}))
        .set("extra", 7L).set("parent", parent).build();
    GenericRecord given = new GenericDatumReader<GenericRecord>(schema, schema, model)
        .read(null, DecoderFactory.get().binaryDecoder(HexFormat.of().parseHex(args[1]), null));

    print(model, order, false);
    print(model, order, true);
    print(model, given, false);
  }

  static void print(GenericData model, GenericRecord record, boolean sized) throws IOException {
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    Encoder encoder = sized ? EncoderFactory.get().blockingBinaryEncoder(out, null) : EncoderFactory.get().binaryEncoder(out, null);
    new GenericDatumWriter<GenericRecord>(record.getSchema(), model).write(record, encoder);
    encoder.flush();
    System.out.println(HexFormat.of().formatHex(out.toByteArray()));
  }
}
