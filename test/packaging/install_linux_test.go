//go:build packaging

package packaging

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/shardcron/shardcron/internal/cmdtest"
	"github.com/shardcron/shardcron/internal/etcdtest"
)

const jobsFile = `app: reports
zone: Asia/Shanghai
jobs:
  export:
    cron: "* * * * * ?"
    shards: 2
    shard_params: {0: Beijing, 1: Shanghai}
    script: {shell: 'echo "$SHARDCRON_SHARD_PARAM" > "shard-$SHARDCRON_SHARD"'}
`

func TestGoInstallFromACloneRunsAJob(t *testing.T) {
	checkCommand(t, installed(t), tag)
}

// checkCommand has a built command tell its version, run a job and serve the console.
func checkCommand(t *testing.T, command, version string) {
	t.Helper()
	leaveCheckout(t)
	want := "shardcron " + version + " "
	if got := run(t, ".", command, "version"); !strings.HasPrefix(got, want) || !strings.HasSuffix(got, "linux/"+runtime.GOARCH) {
		t.Errorf("version printed %q, want %q and the platform", got, want)
	}
	write(t, "jobs.yaml", jobsFile)
	dev := cmdtest.Start(t, command, "dev", "-f", "jobs.yaml", "--listen", anyPort, "--etcd-listen", anyPort)
	awaitFile(t, "shard-0", "Beijing")
	awaitFile(t, "shard-1", "Shanghai")
	awaitOK(t, strings.TrimSuffix(dev.Await(`Console +(\S+)\n`)[1], "/")+"/login")
	stop(dev)
}

func TestAnotherModuleImportsTheSDKAndLinksNoServer(t *testing.T) {
	source, service := clone(t), t.TempDir()
	must(t, os.CopyFS(service, os.DirFS("testdata/billing")))
	// Starting from shardcron's requirements spares go mod tidy, which would download more.
	for _, name := range []string{"go.mod", "go.sum"} {
		write(t, filepath.Join(service, name), read(t, source, name))
	}
	run(t, service, "go", "mod", "edit", "-module", "example.com/billing", "-require", module+"@"+tag, "-replace", module+"="+source)
	run(t, service, "go", "build", "-buildvcs=false", "-o", "billing", ".")

	linked := strings.Fields(run(t, service, "go", "list", "-buildvcs=false", "-deps", "."))
	inCommand := strings.Fields(run(t, source, "go", "list", "-deps", "./cmd/shardcron"))
	for _, heavy := range []string{"go.etcd.io/etcd/server/", "modernc.org/sqlite", "github.com/jackc/pgx/", module + "/console"} {
		matches := func(name string) bool { return strings.HasPrefix(name, heavy) }
		if !slices.ContainsFunc(inCommand, matches) {
			t.Errorf("not even the command links %s, so this list is out of date", heavy)
		}
		if i := slices.IndexFunc(linked, matches); i >= 0 {
			t.Errorf("the service links %s", linked[i])
		}
	}
	if !slices.Contains(linked, "time/tzdata") {
		t.Error("the service would depend on its host's zone files")
	}

	leaveCheckout(t)
	billing := cmdtest.Start(t, filepath.Join(service, "billing"), etcdtest.Start(t).Endpoint())
	billing.Await("settled 0 of 2")
	billing.Await("settled 1 of 2")
	stop(billing)
}

// The image's build sees only what .dockerignore lets through.
func TestTheImagesContextHasAllThatTheCommandImports(t *testing.T) {
	source := clone(t)
	rules := strings.Fields(read(t, source, ".dockerignore"))
	for name := range strings.FieldsSeq(run(t, source, "go", "list", "-deps", "./cmd/shardcron")) {
		path, ours := strings.CutPrefix(name, module+"/")
		if folder, _, _ := strings.Cut(path, "/"); ours && !slices.Contains(rules, "!"+folder) {
			t.Errorf("the command imports %s; add !%s to .dockerignore", path, folder)
		}
	}
}
