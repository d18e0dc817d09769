package main

import (
	"strings"
	"testing"

	"github.com/shardcron/shardcron/internal/cmdtest"
)

func TestValidatePrintsNoSecret(t *testing.T) {
	t.Setenv("SECRET", "hunter2")
	file := writeConfig(t, `
app: a
etcd: {username: u, password: "${SECRET}"}
jobs:
  s: {param: "${SECRET}", script: {command: [run, --key=hunter2], env: {A: "${SECRET}", B: hunter2}}}
  h: {http: {url: "https://u:${SECRET}@example.com/hunter2", headers: {Key: "${SECRET}"}, body: hunter2}}
`)
	for _, flag := range []string{"--json=true", "--json=false"} {
		p := cmdtest.Start(t, "validate", "-f", file, flag)
		p.AwaitExit(0)
		p.Await(`note: s: \$\{ in its settings is plain text`)
		if strings.Contains(p.Stdout.String()+p.Stderr.String(), "hunter2") {
			t.Errorf("%s prints the secret", flag)
		}
	}
}
