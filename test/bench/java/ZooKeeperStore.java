import java.io.File;
import java.net.InetSocketAddress;
import org.apache.zookeeper.server.ServerCnxnFactory;
import org.apache.zookeeper.server.ZooKeeperServer;

/** One ZooKeeper server on loopback, with its default of fsync before each answer. */
public final class ZooKeeperStore {
    public static void main(String[] args) throws Exception {
        Driver.begin();
        var dir = new File(Driver.STORE);
        var port = ServerCnxnFactory.createFactory(new InetSocketAddress("127.0.0.1", 0), 0);
        port.startup(new ZooKeeperServer(dir, dir, ZooKeeperServer.DEFAULT_TICK_TIME));
        Driver.tell("ready 127.0.0.1:" + port.getLocalPort());
    }
}
