//go:build packaging

package packaging

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
)

// makeDist builds this platform's archive, and returns the folder that has it.
func makeDist(t *testing.T, source string, variables ...string) string {
	t.Helper()
	dist := filepath.Join(source, "dist")
	must(t, os.RemoveAll(dist))
	if !*release {
		variables = append(variables, "PACKFLAGS=-quick")
	}
	run(t, source, append([]string{"make", "dist", "PLATFORMS=linux/" + runtime.GOARCH}, variables...)...)
	return dist
}

// unpack checks and unpacks an archive with the tools that a user would take.
func unpack(t *testing.T, dist, version string) string {
	t.Helper()
	name, dir := "shardcron_"+version+"_linux_"+runtime.GOARCH, t.TempDir()
	if got := run(t, dist, "env", "LC_ALL=C", "sha256sum", "-c", "SHA256SUMS"); got != name+".tar.gz: OK" {
		t.Fatalf("sha256sum printed %q", got)
	}
	run(t, dir, "tar", "-xzf", filepath.Join(dist, name+".tar.gz"))
	return filepath.Join(dir, name)
}

func needRelease(t *testing.T) {
	t.Helper()
	if !*release {
		t.Skip("needs -release; run make dist-check")
	}
}

func TestAnUnpackedArchiveRunsAJob(t *testing.T) {
	const version = "v1.2.3-rc.1" // not the clone's tag
	dir := unpack(t, makeDist(t, clone(t), "VERSION="+version), version)
	for _, name := range []string{"LICENSE", "README.md", "docs/install.md", unitFile} {
		if read(t, dir, name) != read(t, clone(t), name) {
			t.Errorf("the archive's %s is not the source's", name)
		}
	}
	notices := read(t, dir, "THIRD_PARTY_LICENSES")
	for _, heading := range []string{"==== Go: LICENSE", "==== go.etcd.io/etcd/server/v3 v", "==== modernc.org/sqlite v"} {
		if !strings.Contains(notices, heading) {
			t.Errorf("THIRD_PARTY_LICENSES lacks %q", heading)
		}
	}
	checkCommand(t, filepath.Join(dir, "shardcron"), version)
}

func TestAReleaseNeedsNoLibraryOrZoneFile(t *testing.T) {
	needRelease(t)
	dir := unpack(t, makeDist(t, clone(t)), tag)
	program, err := elf.Open(filepath.Join(dir, "shardcron"))
	must(t, err)
	defer program.Close()
	if slices.ContainsFunc(program.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP }) {
		t.Error("the program is linked dynamically")
	}

	// With the archive as its root folder, the program can open nothing else.
	next := exec.CommandContext(t.Context(), "/shardcron", "next", "0 9 * * *", "--zone", "America/New_York", "--after", "2030-07-01T00:00:00Z", "-n", "1", "--json")
	next.Dir, next.Env, next.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Chroot: dir}
	if os.Geteuid() != 0 {
		next.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		next.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
	}
	if out, err := next.CombinedOutput(); err != nil || !strings.Contains(string(out), "2030-07-01T13:00:00Z") {
		t.Errorf("next printed %q, %v", out, err)
	}
}

func TestAReleaseHasTheSameBytesWhereverItIsBuilt(t *testing.T) {
	needRelease(t)
	first := read(t, makeDist(t, clone(t), "VERSION="+tag), "SHA256SUMS")

	// Another path, other times and modes, no git, and a builder with other habits.
	other := filepath.Join(t.TempDir(), "another place")
	must(t, os.CopyFS(other, os.DirFS(clone(t))))
	must(t, os.RemoveAll(filepath.Join(other, ".git")))
	run(t, other, "chmod", "-R", "go=", ".")
	second := read(t, makeDist(t, other, "VERSION="+tag, "TZ=Asia/Tokyo", "GOFLAGS=-tags=other", "GOAMD64=v2"), "SHA256SUMS")
	if first != second {
		t.Errorf("the checksums differ:\n%s%s", first, second)
	}
}
