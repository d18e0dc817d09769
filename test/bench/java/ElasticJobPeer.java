import java.util.ArrayList;
import org.apache.shardingsphere.elasticjob.api.JobConfiguration;
import org.apache.shardingsphere.elasticjob.bootstrap.type.ScheduleJobBootstrap;
import org.apache.shardingsphere.elasticjob.reg.zookeeper.ZookeeperConfiguration;
import org.apache.shardingsphere.elasticjob.reg.zookeeper.ZookeeperRegistryCenter;
import org.apache.shardingsphere.elasticjob.simple.job.SimpleJob;
import org.apache.shardingsphere.elasticjob.spi.executor.item.param.ShardingContext;
import org.quartz.JobExecutionContext;
import org.quartz.Scheduler;
import org.quartz.Trigger;
import org.quartz.impl.SchedulerRepository;
import org.quartz.listeners.TriggerListenerSupport;

/** An executor of ElasticJob 3.0.5. Its argument says whether the guarantees are "on" or "off". */
public final class ElasticJobPeer {
    public static void main(String[] args) throws Exception {
        Driver.begin();
        boolean guarantees = args[0].equals("on");
        var registry = new ZookeeperRegistryCenter(new ZookeeperConfiguration(Driver.STORE, "bench"));
        registry.init();
        Driver.execute((from, to, shards) -> {
            var bootstraps = new ArrayList<ScheduleJobBootstrap>();
            var jobs = new ArrayList<Scheduler>();
            for (int job = from; job < to; job++) {
                var config = JobConfiguration.newBuilder("job-" + job, shards)
                    .cron(Driver.EVERY_SECOND)
                    .monitorExecution(guarantees)
                    .failover(guarantees)
                    .misfire(guarantees)
                    // Left unset, the pool is made anew for each fire.
                    .jobExecutorThreadPoolSizeProviderType("CPU")
                    // The default gives every job's odd shards to the same executor.
                    .jobShardingStrategyType("ROUND_ROBIN")
                    .build();
                var handler = new Handler(job, shards);
                bootstraps.add(new ScheduleJobBootstrap(registry, handler, config));
                Scheduler quartz = SchedulerRepository.getInstance().lookup(config.getJobName());
                quartz.getListenerManager().addTriggerListener(handler);
                jobs.add(quartz);
            }
            // Jobs that already fired would slow the registering of the rest.
            bootstraps.forEach(ScheduleJobBootstrap::schedule);
            // ElasticJob's own shutdown would break the runs that are under way.
            return () -> {
                for (Scheduler quartz : jobs) {
                    quartz.pauseAll();
                }
            };
        });
    }

    /** ElasticJob tells a handler no fire time, so this one listens to the job's Quartz trigger. */
    private static final class Handler extends TriggerListenerSupport implements SimpleJob {
        private final int job;
        private final long[] lastFires;
        private volatile long fire;
        private volatile long missedFire;

        Handler(int job, int shards) {
            this.job = job;
            lastFires = new long[shards];
        }

        @Override
        public String getName() {
            return "bench";
        }

        @Override
        public void triggerFired(Trigger trigger, JobExecutionContext context) {
            fire = context.getScheduledFireTime().getTime();
        }

        @Override
        public void triggerMisfired(Trigger trigger) {
            missedFire = trigger.getNextFireTime().getTime();
        }

        @Override
        public void execute(ShardingContext context) {
            int shard = context.getShardingItem();
            // A second call within one fire makes up for a missed one, and counts as that.
            Driver.started(job, shard, lastFires[shard] == fire ? missedFire : fire);
            lastFires[shard] = fire;
        }
    }
}
