//go:build packaging

package packaging

import (
	"crypto/tls"
	"flag"
	"log"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/shardcron/shardcron/internal/cmdtest"
)

const (
	module  = "github.com/shardcron/shardcron"
	root    = "../.."
	tag     = "v0.9.0"
	anyPort = "127.0.0.1:0"
)

var release = flag.Bool("release", false, "build the archive as for a release, which takes minutes on a cold cache")

// shared is built by the first test that needs it. The tests do not run in parallel.
var shared struct{ dir, clone, installed string }

func TestMain(m *testing.M) {
	defer func() { _ = os.RemoveAll(shared.dir) }()
	cmdtest.Main(m, becomeProgram)
}

// becomeProgram lets cmdtest.Start run any program. Its arguments are as for
// env -i, so the program sees nothing of Go or of the developer's setup.
func becomeProgram() {
	log.Fatal(syscall.Exec("/usr/bin/env", append([]string{"env"}, os.Args[1:]...), []string{"PATH=/usr/bin:/bin"}))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o600))
}

// run returns what a tool printed. The developer's git settings, and the
// variables that git gives its hooks and make its recipes, do not reach it.
func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = dir, &complaints
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") || strings.HasPrefix(v, "MAKE") })
	cmd.Env = append(cmd.Env, "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GOWORK=off")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%q: %v\n%s%s", args, err, out, &complaints)
	}
	return strings.TrimSpace(string(out))
}

// clone returns a clone of a repository that holds the work tree as it is now, tagged.
func clone(t *testing.T) string {
	t.Helper()
	if shared.clone != "" {
		return shared.clone
	}
	dir, err := os.MkdirTemp("", "shardcron-packaging") //nolint:usetesting // it outlives this test
	must(t, err)
	shared.dir = dir
	origin := filepath.Join(dir, "origin.git")
	run(t, dir, "git", "init", "--bare", origin)
	git := func(args ...string) string {
		return run(t, root, append([]string{"git", "--git-dir", origin, "--work-tree", ".", "-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
	}
	git("add", ".")
	git("commit", "-m", "Snapshot")
	git("tag", tag)
	// go test reuses a result unless a file that the test itself looked at has changed.
	for name := range strings.SplitSeq(git("ls-files", "-z"), "\x00") {
		_, _ = os.Stat(filepath.Join(root, name))
	}
	run(t, dir, "git", "clone", "file://"+origin, "clone")
	shared.clone = filepath.Join(dir, "clone")
	return shared.clone
}

// installed returns the path of the command, as go install builds it in the clone.
func installed(t *testing.T) string {
	t.Helper()
	if shared.installed == "" {
		source := clone(t)
		// Go stamps the tag by default, but the developer may have turned that off.
		run(t, source, "env", "GOBIN="+shared.dir, "go", "install", "-buildvcs=true", "./cmd/shardcron")
		shared.installed = filepath.Join(shared.dir, "shardcron")
	}
	return shared.installed
}

// leaveCheckout moves the test to an empty folder, and hides the source that
// its programs were built from.
func leaveCheckout(t *testing.T) {
	t.Helper()
	source := clone(t)
	must(t, os.Rename(source, source+".hidden"))
	t.Cleanup(func() { must(t, os.Rename(source+".hidden", source)) })
	t.Chdir(t.TempDir())
}

// awaitOK waits for a 200. Like a kubelet, it accepts any certificate.
func awaitOK(t *testing.T, url string) {
	t.Helper()
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}}
	cmdtest.Eventually(t, "200 from "+url, func() bool {
		resp, err := client.Get(url)
		must(t, err)
		defer resp.Body.Close()
		return resp.StatusCode == http.StatusOK
	})
}

// awaitFile waits until a script has written a text.
func awaitFile(t *testing.T, path, want string) {
	t.Helper()
	cmdtest.Eventually(t, want+" in "+path, func() bool {
		got, _ := os.ReadFile(path) // It may not be there yet.
		return strings.TrimSpace(string(got)) == want
	})
}

func stop(p *cmdtest.Process) {
	p.Signal(syscall.SIGTERM)
	p.AwaitExit(0)
}
