//go:build unix

package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"syscall"
	"testing"

	"github.com/shardcron/shardcron/internal/cmdtest"
	"github.com/shardcron/shardcron/internal/etcdtest"
	"github.com/shardcron/shardcron/sdk"
)

func putFile(t *testing.T, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o700); err != nil {
		t.Fatal(err)
	}
	return path
}

func fileText(path string) string {
	text, _ := os.ReadFile(path) // One that is missing is as good as empty.
	return string(text)
}

func TestElasticJobsScriptsAndEndpointsWorkUnchanged(t *testing.T) {
	var requests cmdtest.Output
	endpoint := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprintln(&requests, r.Method, r.URL, r.Header.Get("Content-Type"), string(body), r.Header.Get("shardingContext"))
	}))
	defer endpoint.Close()
	dir := t.TempDir()
	// Java runs a script that has no #! line.
	script := putFile(t, dir, "bill.sh", `echo "$#|$1|$2|$3" >> calls`+"\n")
	source := putFile(t, dir, "application.yml", `
elasticjob:
  regCenter: {serverLists: "zk:2181", namespace: billing}
  jobs:
    bill:
      elasticJobType: SCRIPT
      cron: "* * * * * ?"
      shardingTotalCount: 2
      shardingItemParameters: 0=北京
      jobParameter: full
      props:
        script.command.line: `+script+` --day "last night"
    notify:
      elasticJobType: HTTP
      cron: "* * * * * ?"
      shardingTotalCount: 1
      props:
        http: {uri: "`+endpoint.URL+`/notify?key=${NOTIFY_KEY}", method: POST, data: source=ejob}
`)
	t.Setenv("NOTIFY_KEY", "k1")
	jobs := filepath.Join(dir, "jobs.yaml")
	cmdtest.Start(t, "import", "elasticjob", source, "--zone", "Asia/Shanghai", "-o", jobs).AwaitExit(0)
	cmdtest.Start(t, "validate", "-f", jobs).AwaitExit(0)
	agent := cmdtest.Start(t, "agent", "-f", jobs, "--etcd", etcdtest.Start(t).Endpoint())

	for _, want := range []string{
		`3\|--day\|"last night"\|\{"jobName":"bill","taskId":"bill@-@0@-@READY@-@[^"]+","shardingTotalCount":2,"jobParameter":"full","shardingItem":0,"shardingParameter":"北京"\}`,
		`3\|--day\|"last night"\|\{"jobName":"bill","taskId":"[^"]+","shardingTotalCount":2,"jobParameter":"full","shardingItem":1\}`,
		`POST /notify\?key=k1 application/x-www-form-urlencoded source=ejob \{"jobName":"notify","taskId":"[^"]+","shardingTotalCount":1,"jobParameter":"","shardingItem":0\}`,
	} {
		line := regexp.MustCompile("(?m)^" + want + "$")
		cmdtest.Eventually(t, want, func() bool { return line.MatchString(fileText(filepath.Join(dir, "calls")) + requests.String()) })
	}
	agent.Signal(syscall.SIGTERM)
	agent.AwaitExit(0)
}

func TestCrontabsCommandsGetTheirFolderVariablesAndInput(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	const command = `{ echo "$A|$PATH|5\%"; cat; } > "seen-$B"%one $A%END%\%two`
	source := putFile(t, t.TempDir(), "crontab", "A = ' ${B} '\nB=1\n@daily "+command+"\nSHELL=/bin/../bin/sh\nB=2\n@daily "+command+"\n")
	jobs := filepath.Join(t.TempDir(), "jobs.yaml")
	cmdtest.Start(t, "import", "crontab", source, "--zone", "UTC", "-o", jobs).AwaitExit(0)
	cfg, err := sdk.LoadConfig(jobs)
	if err != nil {
		t.Fatal(err)
	}
	for _, h := range cfg.Handlers {
		if err := h.Run(t.Context(), sdk.Shard{}); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"seen-1", "seen-2"} {
		if got, want := fileText(filepath.Join(home, name)), " ${B} |/usr/bin:/bin|5%\none $A\nEND\n%two\n"; got != want {
			t.Errorf("%s has %q, want %q", name, got, want)
		}
	}
}

func TestImportReplacesNoFileUnasked(t *testing.T) {
	dir := t.TempDir()
	const line = "@daily /opt/run\n"
	source, jobs := putFile(t, dir, "crontab", line), putFile(t, dir, "jobs.yaml", "mine")
	for says, args := range map[string][]string{
		"the file exists":     {"crontab", source, "--zone", "UTC", "-o", jobs},
		"is being imported":   {"crontab", source, "--zone", "UTC", "-o", source, "--force"},
		"name it with --zone": {"crontab", source, "-o", jobs, "--force"},
		"name the format":     {source, "-o", jobs, "--force"},
	} {
		p := cmdtest.Start(t, append([]string{"import"}, args...)...)
		p.AwaitExit(exitBadInput)
		p.Await(says)
	}
	if fileText(jobs) != "mine" || fileText(source) != line {
		t.Fatal("a file was changed")
	}

	printed := cmdtest.Start(t, "import", "crontab", source, "--zone", "UTC", "-o", "-")
	printed.AwaitExit(0)
	cmdtest.Start(t, "import", "crontab", source, "--zone", "UTC", "-o", jobs, "--force").AwaitExit(0)
	if info, err := os.Stat(jobs); err != nil || info.Mode().Perm() != 0o600 || fileText(jobs) != printed.Stdout.String() {
		t.Errorf("want what was printed, for its owner only; got %v, %v:\n%s", info, err, fileText(jobs))
	}
}
