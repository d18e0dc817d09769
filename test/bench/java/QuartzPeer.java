import java.nio.charset.StandardCharsets;
import java.sql.DriverManager;
import java.sql.Statement;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import org.quartz.CronScheduleBuilder;
import org.quartz.Job;
import org.quartz.JobBuilder;
import org.quartz.JobDetail;
import org.quartz.JobExecutionContext;
import org.quartz.Scheduler;
import org.quartz.Trigger;
import org.quartz.TriggerBuilder;
import org.quartz.impl.StdSchedulerFactory;

/** A node of clustered Quartz 2.3 on PostgreSQL. Quartz has no shards, so each is a job of its own. */
public final class QuartzPeer implements Job {
    private static final String USER = System.getenv("PGUSER");
    private static final String PASSWORD = System.getenv("PGPASSWORD");

    public static void main(String[] args) throws Exception {
        Driver.begin();
        boolean first = createTables();
        Scheduler scheduler = new StdSchedulerFactory(settings()).getScheduler();
        scheduler.start();
        Driver.execute((from, to, shards) -> {
            // The cluster shares its jobs, so one node stores them.
            if (!first) {
                return () -> { };
            }
            var jobs = jobs(from, to, shards);
            scheduler.scheduleJobs(jobs, false);
            return () -> scheduler.deleteJobs(jobs.keySet().stream().map(JobDetail::getKey).toList());
        });
    }

    private static Properties settings() {
        var p = new Properties();
        p.put("org.quartz.scheduler.instanceId", Driver.NAME);
        p.put("org.quartz.scheduler.batchTriggerAcquisitionMaxCount", "50");
        p.put("org.quartz.scheduler.idleWaitTime", "1000");
        p.put("org.quartz.threadPool.threadCount", "50");
        p.put("org.quartz.jobStore.class", "org.quartz.impl.jdbcjobstore.JobStoreTX");
        p.put("org.quartz.jobStore.driverDelegateClass", "org.quartz.impl.jdbcjobstore.PostgreSQLDelegate");
        p.put("org.quartz.jobStore.isClustered", "true");
        p.put("org.quartz.jobStore.acquireTriggersWithinLock", "true");
        p.put("org.quartz.jobStore.useProperties", "true");
        // These drop the backlog of a cold start, which would count against the measured fires.
        p.put("org.quartz.jobStore.misfireThreshold", "2000");
        p.put("org.quartz.jobStore.maxMisfiresToHandleAtATime", "10000");
        p.put("org.quartz.jobStore.dataSource", "db");
        p.put("org.quartz.dataSource.db.provider", "hikaricp");
        p.put("org.quartz.dataSource.db.driver", "org.postgresql.Driver");
        p.put("org.quartz.dataSource.db.URL", Driver.STORE);
        p.put("org.quartz.dataSource.db.user", USER);
        p.put("org.quartz.dataSource.db.password", PASSWORD);
        p.put("org.quartz.dataSource.db.maxConnections", "10");
        return p;
    }

    /** Returns whether this node was the one to create them. */
    private static boolean createTables() throws Exception {
        try (var db = DriverManager.getConnection(Driver.STORE, USER, PASSWORD);
             Statement sql = db.createStatement();
             var script = Scheduler.class.getResourceAsStream("impl/jdbcjobstore/tables_postgres.sql")) {
            sql.execute("SELECT pg_advisory_lock(1)");
            if (db.getMetaData().getTables(null, null, "qrtz_locks", null).next()) {
                return false;
            }
            sql.execute(new String(script.readAllBytes(), StandardCharsets.UTF_8));
            return true;
        }
    }

    private static Map<JobDetail, Set<? extends Trigger>> jobs(int from, int to, int shards) {
        var jobs = new HashMap<JobDetail, Set<? extends Trigger>>();
        var schedule = CronScheduleBuilder.cronSchedule(Driver.EVERY_SECOND).withMisfireHandlingInstructionDoNothing();
        for (int job = from; job < to; job++) {
            for (int shard = 0; shard < shards; shard++) {
                jobs.put(JobBuilder.newJob(QuartzPeer.class).withIdentity(String.valueOf(shard), String.valueOf(job)).build(),
                    Set.of(TriggerBuilder.newTrigger().withSchedule(schedule).build()));
            }
        }
        return jobs;
    }

    @Override
    public void execute(JobExecutionContext context) {
        var key = context.getJobDetail().getKey();
        Driver.started(Integer.parseInt(key.getGroup()), Integer.parseInt(key.getName()), context.getScheduledFireTime().getTime());
    }
}
