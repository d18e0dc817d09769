package main

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/shardcron/shardcron/internal/cmdtest"
	"github.com/shardcron/shardcron/internal/etcdtest"
)

func TestMain(m *testing.M) { cmdtest.Main(m, main) }

func TestWordsAreCountedAcrossPassagesAndFiles(t *testing.T) {
	args := []string{"-etcd", etcdtest.Start(t).Endpoint()}
	for name, text := range map[string]string{"long": strings.Repeat("To be, or not to be\n", 1000), "short": "Be quick", "empty": ""} {
		path := filepath.Join(t.TempDir(), name)
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		args = append(args, path)
	}
	library := cmdtest.Start(t, args...)
	library.Await(`in 5 passages: be 2001, to 2000, not 1000, or 1000, quick 1`)
	library.Signal(syscall.SIGTERM)
	library.AwaitExit(0)
}
