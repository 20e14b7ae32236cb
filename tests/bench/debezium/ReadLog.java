import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.BufferedWriter;
import java.io.FileReader;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.nio.charset.StandardCharsets;
import java.util.Properties;
import java.util.concurrent.CountDownLatch;

/**
 * ReadLog PROPERTIES COUNT prints COUNT changes as JSON lines, and saves no position.
 * With a COUNT of 0 it saves the position of the first heartbeat instead.
 */
public final class ReadLog {
    public static void main(String[] args) throws Exception {
        Properties settings = new Properties();
        try (FileReader file = new FileReader(args[0], StandardCharsets.UTF_8)) {
            settings.load(file);
        }
        int count = Integer.parseInt(args[1]);
        PrintWriter out = new PrintWriter(new BufferedWriter(new OutputStreamWriter(System.out, StandardCharsets.UTF_8), 1 << 16));
        CountDownLatch remaining = new CountDownLatch(Math.max(count, 1));
        DebeziumEngine<ChangeEvent<String, String>> engine = DebeziumEngine.create(Json.class)
            .using(settings)
            .using((success, message, error) -> {
                if (!success) {
                    new Exception(message, error).printStackTrace();
                    Runtime.getRuntime().halt(1);
                }
            })
            .notifying((events, committer) -> {
                for (ChangeEvent<String, String> event : events) {
                    if (count > 0) {
                        out.println(event.value());
                        remaining.countDown();
                    } else {
                        committer.markProcessed(event);
                    }
                }
                if (count == 0 && events.stream().anyMatch(event -> event.destination().startsWith("__debezium-heartbeat"))) {
                    committer.markBatchFinished();
                    remaining.countDown();
                }
            })
            .build();
        new Thread(engine).start();
        remaining.await();
        if (count == 0) {
            engine.close();
        }
        out.flush();
        // An orderly shutdown takes time that is no part of reading the log.
        Runtime.getRuntime().halt(0);
    }
}
