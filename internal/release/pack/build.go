package main

import (
	"bytes"
	"cmp"
	"debug/buildinfo"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

const (
	commandPackage = "./cmd/shardcron"
	stampVariable  = "github.com/shardcron/shardcron/internal/release.stamp"
)

type options struct {
	version string
	quick   bool
}

type platform struct{ os, arch string }

func (p platform) String() string { return p.os + "/" + p.arch }

// parsePlatforms checks every name before the first build, which takes minutes.
func parsePlatforms(names []string) ([]platform, error) {
	const remedy = `list some with spaces between, as in PLATFORMS="linux/amd64 darwin/arm64"`
	if len(names) == 0 {
		return nil, errors.New("PLATFORMS is empty; " + remedy)
	}
	known, err := goTool(nil, "tool", "dist", "list")
	if err != nil {
		return nil, err
	}
	var platforms []platform
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if !slices.Contains(strings.Fields(known), name) {
			return nil, fmt.Errorf("PLATFORMS has %.40q, which Go does not build for; %s", name, remedy)
		}
		system, arch, _ := strings.Cut(name, "/")
		platforms = append(platforms, platform{system, arch})
	}
	return platforms, nil
}

// target is one build of the command.
type target struct {
	platform
	options
}

// env overrides the builder's own settings, which would change the bytes or
// tie them to newer processors.
func (t target) env() []string {
	env := []string{"GOOS=" + t.os, "GOARCH=" + t.arch, "GOWORK=off"}
	if t.quick {
		return env
	}
	return append(env, "CGO_ENABLED=0", "GOFLAGS=-trimpath", "GOAMD64=v1", "GOARM64=v8.0", "GOFIPS140=off")
}

// build returns the program, and the version that it reports.
func (t target) build() (program file, version string, err error) {
	dir, err := os.MkdirTemp("", "shardcron-pack")
	if err != nil {
		return file{}, "", err
	}
	defer os.RemoveAll(dir)
	program = file{name: "shardcron", mode: 0o755}
	if t.os == "windows" {
		program.name += ".exe"
	}
	path := filepath.Join(dir, program.name)
	// A given version leaves git out, so that a copy with no .git builds the same bytes.
	_, err = goTool(t.env(), "build", "-o", path, fmt.Sprintf("-buildvcs=%t", t.version == ""),
		"-ldflags=-s -w -X "+stampVariable+"="+t.version, commandPackage)
	if err != nil {
		return file{}, "", err
	}
	info, err := buildinfo.ReadFile(path)
	if err != nil {
		return file{}, "", err
	}
	version = cmp.Or(t.version, info.Main.Version)
	if !versionPattern.MatchString(version) {
		return file{}, "", errors.New("git gives no version for this folder; build in a clone, or run make dist VERSION=v1.2.0")
	}
	program.data, err = os.ReadFile(path)
	return program, version, err
}

// goTool runs the go command with further variables, and returns what it printed.
func goTool(env []string, args ...string) (string, error) {
	var complaints bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), env...), &complaints
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("go %s: %w\n%s", args[0], err, &complaints)
	}
	return strings.TrimSpace(string(out)), nil
}
