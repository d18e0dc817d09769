package main

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"strings"
	"testing"
	"testing/fstest"
	"time"
)

func TestArchivesKeepNothingOfTheHost(t *testing.T) {
	one := fstest.MapFS{"docs/a.md": {Data: []byte("a"), Mode: 0o600, ModTime: time.Now()}}
	other := fstest.MapFS{"docs/a.md": {Data: []byte("a"), Mode: 0o777}, "docs/.DS_Store": {}, "docs/.shardcron/token": {}}
	edited := fstest.MapFS{"docs/a.md": {Data: []byte("b")}}
	for format, write := range map[string]func(string, []file) ([]byte, error){"tar": tarOf, "zip": zipOf} {
		archiveOf := func(source fs.FS) []byte {
			files, readErr := readFiles(source, "docs")
			archive, err := write("top", files)
			if err := errors.Join(readErr, err); err != nil {
				t.Fatal(err)
			}
			return archive
		}
		if !bytes.Equal(archiveOf(one), archiveOf(other)) {
			t.Errorf("%s: times, modes or hidden files changed the archive", format)
		}
		if bytes.Equal(archiveOf(one), archiveOf(edited)) {
			t.Errorf("%s: an edit did not change the archive", format)
		}
	}
}

func TestAZipUnpacksIntoOneFolder(t *testing.T) {
	archive, err := zipOf("top", []file{{name: "shardcron.exe", mode: 0o755, data: []byte("MZ")}})
	if err != nil {
		t.Fatal(err)
	}
	unpacked, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		t.Fatal(err)
	}
	if data, err := fs.ReadFile(unpacked, "top/shardcron.exe"); string(data) != "MZ" {
		t.Errorf("got %q, %v", data, err)
	}
}

func TestNoticesAreGatheredAndAModuleWithNoneIsRefused(t *testing.T) {
	module := fstest.MapFS{"license.go": {Data: []byte("code")}, "README.md": {Data: []byte("prose")}}
	if _, err := noticesIn(module, "m v1"); !errors.Is(err, errNoLicence) {
		t.Errorf("with no licence, got %v", err)
	}
	module["LICENSE.txt"], module["NOTICE"] = &fstest.MapFile{Data: []byte("terms\n")}, &fstest.MapFile{Data: []byte("credit")}
	const want = "==== m v1: LICENSE.txt ====\n\nterms\n\n==== m v1: NOTICE ====\n\ncredit\n\n"
	if got, err := noticesIn(module, "m v1"); string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestBadInputIsRefusedBeforeAnyBuild(t *testing.T) {
	for _, c := range []struct{ version, platforms, want string }{
		{"../v1", "linux/amd64", `VERSION is "../v1"`},
		{"v1 -X a=b", "linux/amd64", "VERSION is"},
		{"v1.0.0", "", "PLATFORMS is empty"},
		{"v1.0.0", "linux/amd64 macos/arm64", `PLATFORMS has "macos/arm64"`},
	} {
		err := pack(options{version: c.version}, strings.Fields(c.platforms), io.Discard)
		if err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%+v: got %v", c, err)
		}
	}
}
