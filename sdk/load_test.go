package sdk

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
)

func writeConfigFile(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestLoadConfigReadsEverySetting(t *testing.T) {
	dir := t.TempDir()
	got, err := LoadConfig(writeConfigFile(t, dir, "jobs.yaml", `
app: billing
namespace: prod
name: east-1
etcd: {endpoints: ["etcd-0:2379", "https://[::1]:2379"], username: billing, password: 0123, compact: false}
lease_ttl: 5s
drain_timeout: 1m
labels: {gpu: yes, rack: 07}
weight: 3
max_concurrent: 8
zone: Asia/Shanghai
jobs:
  settle: &settle
    cron: 0/5 * * * * ?
    shards: "10"
    shard_params: {0: 北京}
    param: 007
    strategy: from-code
    failover: false
  sweep:
    <<: *settle
    cron: ~
    every: 5s
    zone: UTC
    script: {command: [./sweep.sh, 010]}
  manual:
  ping: {http: {url: "https://billing.example.com/ping"}, retry: {attempts: 3, backoff: 2s}}
`))
	if err != nil {
		t.Fatal(err)
	}
	settle := Job{
		Name: "settle", Cron: "0/5 * * * * ?", Zone: "Asia/Shanghai", Shards: 10,
		ShardParams: map[int]string{0: "北京"}, Param: "007", Strategy: "from-code", Failover: new(false),
	}
	sweep := settle
	sweep.Name, sweep.Cron, sweep.Every, sweep.Zone = "sweep", "", 5*time.Second, "UTC"
	want := Config{
		App: "billing", Namespace: "prod", Name: "east-1", Endpoints: []string{"etcd-0:2379", "https://[::1]:2379"},
		Username: "billing", Password: "0123", NoCompact: true, LeaseTTL: 5 * time.Second, DrainTimeout: time.Minute, Zone: "Asia/Shanghai",
		Labels: map[string]string{"gpu": "yes", "rack": "07"}, Weight: 3, MaxConcurrent: 8,
		Jobs: []Job{
			{Name: "manual", Zone: "Asia/Shanghai"}, {Name: "ping", Zone: "Asia/Shanghai", Retry: Retry{Attempts: 3, Backoff: 2 * time.Second}}, settle, sweep,
		},
		Handlers: map[string]Handler{"sweep": Script{Command: []string{"./sweep.sh", "010"}, dir: dir}, "ping": HTTP{URL: "https://billing.example.com/ping"}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestLoadConfigReportsEveryFaultWithItsLine(t *testing.T) {
	// Each comment holds the fault of its line.
	const text = `app: a/b            # app: the name "a/b" contains '/'; use letters
zone: Beijing       # zone: "Beijing" is not a known time zone; use an IANA name
lease_ttl: 10       # lease_ttl: "10" has no unit; write a number and a unit
etcd:
  endpoints:
    - localhost     # etcd.endpoints.0: the address is not host:port; list each
  username: me
  password: ""      # etcd.password: only one of username and password is set; set both
  tls: {ca: no.pem} # etcd.tls.ca: cannot read the file
jobs:
  a:
    shard: 2        # jobs.a.shard: unknown key; did you mean shards?
    cron: 0 0 30 2 * # jobs.a.cron: "0 0 30 2 *" never fires; choose a day
    shard_params:
      0: here
      1: gone       # jobs.a.shard_params.1: there is no shard 1
  b: {shards: 0}    # jobs.b.shards: the value is zero or empty; use 1 to 100000
  c: {shards: 100001} # jobs.c.shards: 100001 is out of range; use 1 to 100000
  twice: {}
  twice: {}         # jobs.twice: duplicate of the one on line 19; rename or remove
  d:
    script: {shell: a, command: [b]} # jobs.d.script: shell and command are both set; set either
    http: {url: "https://example.com"} # jobs.d.http: the job also has a script; remove one
    overlap: skp    # jobs.d.overlap: "skp" is not a known value; use one of coalesce, skip, queue
  e f: {}           # jobs.e f.name: the name "e f" contains ' '`
	path := writeConfigFile(t, t.TempDir(), "jobs.yaml", text)
	_, err := LoadConfig(path)
	var want []string
	for i, line := range strings.Split(text, "\n") {
		if _, fault, ok := strings.Cut(line, "# "); ok {
			want = append(want, regexp.QuoteMeta(fmt.Sprintf("%s:%d: %s", path, i+1, fault))+".*")
		}
	}
	if err == nil || !regexp.MustCompile("^"+strings.Join(want, "\n")+"$").MatchString(err.Error()) {
		t.Errorf("got\n%v", err)
	}
}

func TestLoadConfigSaysThatAFileIsEmpty(t *testing.T) {
	if _, err := LoadConfig(writeConfigFile(t, t.TempDir(), "jobs.yaml", "# to do\n")); err == nil || !strings.Contains(err.Error(), "has no settings") {
		t.Errorf("got %v", err)
	}
}

func TestLoadConfigNeverPrintsAPassword(t *testing.T) {
	for _, etcd := range []string{
		"{password: hunter2}",
		"{username: u, password: [hunter2]}",
		"{username: u, password: *hunter2}",
		"{username: u, password: !hunter2 }",
		"{username: u, password:hunter2}",
		"{username: u, password: a,hunter2}",
		"{username: u, pasword: hunter2}",
		"{endpoints: ['https://u:hunter2@etcd:2379']}",
		"{tls: {key: hunter2}}",
		"u:hunter2",
	} {
		_, err := LoadConfig(writeConfigFile(t, t.TempDir(), "jobs.yaml", "app: a\netcd: "+etcd))
		if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "jobs.yaml:2: ") {
			t.Errorf("%s: got %v", etcd, err)
		}
	}
}

func TestLoadConfigReadsTLSFilesBesideIt(t *testing.T) {
	server := httptest.NewTLSServer(nil)
	defer server.Close()
	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	writeConfigFile(t, dir, "cert.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	writeConfigFile(t, dir, "key.pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	load := func(etcd string) (Config, error) {
		return LoadConfig(writeConfigFile(t, dir, "jobs.yaml", "app: a\netcd: "+etcd))
	}

	c, err := load("{tls: {ca: cert.pem, cert: cert.pem, key: key.pem, server_name: etcd.internal}}")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := server.Certificate().Verify(x509.VerifyOptions{Roots: c.TLS.RootCAs}); err != nil {
		t.Error(err)
	}
	if len(c.TLS.Certificates) != 1 || c.TLS.ServerName != "etcd.internal" {
		t.Errorf("got %+v", c.TLS)
	}
	for etcd, want := range map[string]string{
		"{tls: {ca: key.pem}}":                       "holds no certificate",
		"{tls: {cert: cert.pem}}":                    "set both cert and key",
		"{tls: {}, endpoints: ['http://etcd:2379']}": "would turn off the TLS",
	} {
		if _, err := load(etcd); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", etcd, err, want)
		}
	}
}

func BenchmarkLoadConfigOf10000Jobs(b *testing.B) {
	var text strings.Builder
	text.WriteString("app: a\nzone: Asia/Shanghai\njobs:\n")
	for i := range 10_000 {
		fmt.Fprintf(&text, "  job-%d:\n    cron: 0/5 * * * * ?\n    shards: 10\n    script: {shell: ./run.sh}\n", i)
	}
	path := writeConfigFile(b, b.TempDir(), "jobs.yaml", text.String())
	for b.Loop() {
		if _, err := LoadConfig(path); err != nil {
			b.Fatal(err)
		}
	}
}
