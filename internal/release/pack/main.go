package main

import (
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"io"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const (
	outputDir = "dist"
	sumsName  = "SHA256SUMS"
)

// A version goes into file names and the linker's command line.
var versionPattern = regexp.MustCompile(`^v?[0-9][0-9A-Za-z.+-]{0,99}$`)

func main() {
	var o options
	flag.StringVar(&o.version, "version", "", "the `version` to stamp (default: from git)")
	flag.BoolVar(&o.quick, "quick", false, "share the build cache with go build; the result is neither static nor reproducible")
	flag.Parse()
	if err := pack(o, flag.Args(), os.Stdout); err != nil {
		log.New(os.Stderr, "pack: ", 0).Fatal(err)
	}
}

// pack writes an archive for each platform, and then the checksums of them all.
func pack(o options, names []string, progress io.Writer) error {
	if o.version != "" && !versionPattern.MatchString(o.version) {
		return fmt.Errorf("VERSION is %.40q; write it like v1.2.0 or v1.2.0-rc.1, or leave it out for git's", o.version)
	}
	platforms, err := parsePlatforms(names)
	if err != nil {
		return err
	}
	manual, err := readFiles(os.DirFS("."), "LICENSE", "README.md", "CHANGELOG.md", "docs", "deploy")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(outputDir, 0o755); err != nil {
		return err
	}
	// A build that fails half-way must not look complete.
	sumsPath := filepath.Join(outputDir, sumsName)
	if err := os.Remove(sumsPath); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var sums strings.Builder
	for _, p := range platforms {
		name, archive, err := packOne(target{p, o}, manual)
		if err != nil {
			return fmt.Errorf("%s: %w", p, err)
		}
		path := filepath.Join(outputDir, name)
		if err := os.WriteFile(path, archive, 0o644); err != nil {
			return err
		}
		fmt.Fprintf(&sums, "%x  %s\n", sha256.Sum256(archive), name)
		fmt.Fprintln(progress, path)
	}
	return os.WriteFile(sumsPath, []byte(sums.String()), 0o644)
}

func packOne(t target, manual []file) (name string, archive []byte, err error) {
	program, version, err := t.build()
	if err != nil {
		return "", nil, err
	}
	notices, err := t.notices()
	if err != nil {
		return "", nil, err
	}
	folder := fmt.Sprintf("shardcron_%s_%s_%s", version, t.os, t.arch)
	files := append([]file{program, notices}, manual...)
	if t.os == "windows" {
		archive, err = zipOf(folder, files)
		return folder + ".zip", archive, err
	}
	archive, err = tarOf(folder, files)
	return folder + ".tar.gz", archive, err
}
