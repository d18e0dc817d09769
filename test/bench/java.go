//go:build unix

package main

import (
	"bufio"
	"context"
	"embed"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

//go:embed java
var javaSources embed.FS

// jitTime is how long Java executors run other jobs, before they register the measured ones.
const jitTime = 15 * time.Second

// javaOptions suit small heaps on few cores, where a collector's own threads would compete with the work.
var javaOptions = []string{"-XX:+UseSerialGC", "-Xms256m", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error"}

// A driver is a Java program of the folder java.
type driver struct {
	class string
	args  []string
	env   []string
	// store is the address of the store, or a server's data folder.
	store string
	begin time.Time
}

func startElasticJob(guarantees string) func(context.Context, *rig) error {
	return func(ctx context.Context, r *rig) error {
		if err := r.compileJava(ctx, "ZooKeeperStore", "ElasticJobPeer"); err != nil {
			return err
		}
		zookeeper, err := r.startJava("zookeeper", driver{class: "ZooKeeperStore", store: filepath.Join(r.dir, "zookeeper")})
		if err != nil {
			return err
		}
		address, err := await(ctx, zookeeper, zookeeper.ready, patience)
		if err != nil {
			return err
		}
		return r.startJavaExecutors(ctx, driver{class: "ElasticJobPeer", args: []string{guarantees}, store: address})
	}
}

func startQuartz(ctx context.Context, r *rig) error {
	if err := r.compileJava(ctx, "QuartzPeer"); err != nil {
		return err
	}
	db, err := r.createDatabase(ctx)
	if err != nil {
		return err
	}
	return r.startJavaExecutors(ctx, driver{
		class: "QuartzPeer",
		env:   []string{"PGUSER=" + db.User, "PGPASSWORD=" + db.Password},
		store: fmt.Sprintf("jdbc:postgresql://%s:%d/%s", db.Host, db.Port, db.Database),
	})
}

func (r *rig) startJavaExecutors(ctx context.Context, d driver) error {
	d.begin = time.Now().Add(jitTime)
	return r.startExecutors(ctx, executors, func(name string) (*part, error) { return r.startJava(name, d) })
}

func (r *rig) javaDir() string { return filepath.Join(r.dir, "java") }

func (r *rig) compileJava(ctx context.Context, classes ...string) error {
	if r.ClassPath == "" {
		return fmt.Errorf("%s needs -classpath, with its jars and those that it depends on", r.System)
	}
	if err := os.CopyFS(r.dir, javaSources); err != nil {
		return err
	}
	args := []string{"-proc:none", "-classpath", r.ClassPath, filepath.Join(r.javaDir(), "Driver.java")}
	for _, class := range classes {
		args = append(args, filepath.Join(r.javaDir(), class+".java"))
	}
	if out, err := exec.CommandContext(ctx, "javac", args...).CombinedOutput(); err != nil {
		return fmt.Errorf("compile the driver against -classpath: %w\n%s", err, out)
	}
	return nil
}

// startJava runs a class of the driver. Its handlers are counted here, from the lines that they print.
func (r *rig) startJava(name string, d driver) (*part, error) {
	cmd := exec.Command("java", javaOptions...)
	cmd.Args = append(cmd.Args, "-classpath", r.javaDir()+":"+r.ClassPath, "-Dbench.name="+name, "-Dbench.store="+d.store,
		fmt.Sprint("-Dbench.jobs=", r.Jobs), fmt.Sprint("-Dbench.shards=", r.Shards), fmt.Sprint("-Dbench.beginMillis=", d.begin.UnixMilli()), d.class)
	cmd.Args = append(cmd.Args, d.args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), d.env...), os.Stderr
	_, inErr := cmd.StdinPipe() // the driver ends when this closes
	lines, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr, cmd.Start()); err != nil {
		return nil, fmt.Errorf("start %s: %w", name, err)
	}

	p, m, done := newPart(name), new(meter), make(chan struct{})
	go func() {
		defer close(done)
		readDriver(lines, p, m)
		_ = cmd.Wait() // it never ends well: it fails aloud, or is killed
	}()
	p.done = done
	p.kill = func() {
		_ = cmd.Process.Kill() // it may have ended
		<-done
	}
	p.measure = func(ctx context.Context, w window) (usage, error) {
		return m.during(ctx, r.settings, w, func() (usage, error) { return watchTree(ctx, w, cmd.Process.Pid) })
	}
	r.parts = append(r.parts, p)
	return p, nil
}

func readDriver(out io.Reader, p *part, m *meter) {
	for lines := bufio.NewScanner(out); lines.Scan(); {
		line := lines.Text()
		var job, shard int
		var fireMillis, lagMicros int64
		if _, err := fmt.Sscanf(line, "start %d %d %d %d", &job, &shard, &fireMillis, &lagMicros); err == nil {
			m.started(job, shard, time.UnixMilli(fireMillis), time.Duration(lagMicros)*time.Microsecond)
		} else if address, ok := strings.CutPrefix(line, "ready "); ok {
			p.note(message{Ready: &address})
		} else if line == "began" {
			p.note(message{Began: time.Now()})
		} else {
			p.log(line)
		}
	}
}
