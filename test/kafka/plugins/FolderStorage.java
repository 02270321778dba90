import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.server.log.remote.storage.*;

/** A remote store in a folder. The word in its file "state" makes reads slow, or fail. */
public class FolderStorage implements RemoteStorageManager {
    private Path dir;

    @Override
    public void configure(Map<String, ?> configs) {
        dir = Path.of((String) configs.get("dir"));
    }

    private Path file(RemoteLogSegmentMetadata segment, Object part) {
        return dir.resolve(segment.remoteLogSegmentId().id() + "." + part);
    }

    @Override
    public Optional<RemoteLogSegmentMetadata.CustomMetadata> copyLogSegmentData(RemoteLogSegmentMetadata segment, LogSegmentData data) throws RemoteStorageException {
        try {
            Files.copy(data.logSegment(), file(segment, "log"));
            Files.copy(data.offsetIndex(), file(segment, IndexType.OFFSET));
            Files.copy(data.timeIndex(), file(segment, IndexType.TIMESTAMP));
            if (data.transactionIndex().isPresent()) {
                Files.copy(data.transactionIndex().get(), file(segment, IndexType.TRANSACTION));
            }
            return Optional.empty();
        } catch (IOException e) {
            throw new RemoteStorageException(e);
        }
    }

    private InputStream read(Path file, int from) throws RemoteStorageException {
        try {
            switch (Files.readString(dir.resolve("state"))) {
                case "failing" -> throw new IOException("the remote store is down");
                case "slow" -> Thread.sleep(300);
            }
            byte[] bytes = Files.readAllBytes(file);
            return new ByteArrayInputStream(bytes, from, bytes.length - from);
        } catch (NoSuchFileException e) {
            throw new RemoteResourceNotFoundException(e);
        } catch (IOException | InterruptedException e) {
            throw new RemoteStorageException(e);
        }
    }

    @Override
    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int from) throws RemoteStorageException {
        return read(file(segment, "log"), from);
    }

    @Override
    public InputStream fetchLogSegment(RemoteLogSegmentMetadata segment, int from, int to) throws RemoteStorageException {
        return fetchLogSegment(segment, from);
    }

    @Override
    public InputStream fetchIndex(RemoteLogSegmentMetadata segment, IndexType type) throws RemoteStorageException {
        return read(file(segment, type), 0);
    }

    @Override
    public void deleteLogSegmentData(RemoteLogSegmentMetadata segment) {}

    @Override
    public void close() {}
}
