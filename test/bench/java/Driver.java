import java.io.BufferedOutputStream;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.PrintStream;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;

/** What the Java processes share: their orders from the benchmark, and their lines to it. */
final class Driver {
    static final String EVERY_SECOND = "* * * * * ?";
    static final String NAME = System.getProperty("bench.name");
    static final String STORE = System.getProperty("bench.store");
    static final int JOBS = Integer.getInteger("bench.jobs");
    static final int SHARDS = Integer.getInteger("bench.shards");

    /** When all executors begin to register. Until shortly before, other jobs run, to give the JIT compiler its work. */
    private static final long BEGIN_MILLIS = Long.getLong("bench.beginMillis");
    private static final long CLOSING_MILLIS = 2000;
    private static final int WARMING_JOBS = 10;
    private static final int WARMING_SHARDS = 30;

    private static final PrintStream OUT =
        new PrintStream(new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16));

    /** A scheduler under test. */
    interface Peer {
        /** Schedules the jobs numbered from one up to, but not including, another. Closing the result stops them. */
        AutoCloseable register(int from, int to, int shards) throws Exception;
    }

    private Driver() {
    }

    /** Ends the process when the benchmark has gone, or when any thread fails. */
    static void begin() {
        Thread.setDefaultUncaughtExceptionHandler((thread, cause) -> {
            cause.printStackTrace();
            Runtime.getRuntime().halt(1);
        });
        var threads = Executors.newScheduledThreadPool(2);
        threads.scheduleWithFixedDelay(OUT::flush, 0, 250, TimeUnit.MILLISECONDS);
        threads.submit(() -> {
            System.in.readAllBytes();
            Runtime.getRuntime().halt(1);
            return null;
        });
    }

    static void execute(Peer peer) throws Exception {
        try (var warming = peer.register(JOBS, JOBS + WARMING_JOBS, WARMING_SHARDS)) {
            sleepUntil(BEGIN_MILLIS - CLOSING_MILLIS);
        }
        sleepUntil(BEGIN_MILLIS);
        tell("began");
        peer.register(0, JOBS, SHARDS);
        tell("ready ");
    }

    private static void sleepUntil(long millis) throws InterruptedException {
        Thread.sleep(Math.max(0, millis - System.currentTimeMillis()));
    }

    static void tell(String line) {
        OUT.println(line);
        OUT.flush();
    }

    /** The whole of a handler's work. */
    static void started(int job, int shard, long fireMillis) {
        long lagMicros = ChronoUnit.MICROS.between(Instant.ofEpochMilli(fireMillis), Instant.now());
        if (job < JOBS) {
            OUT.println("start " + job + " " + shard + " " + fireMillis + " " + lagMicros);
        }
    }
}
