package main

import (
	"os"
	"testing"

	"github.com/shardcron/shardcron/internal/cmdtest"
)

func TestSchemaPrintsTheCommittedFile(t *testing.T) {
	p := cmdtest.Start(t, "schema")
	p.AwaitExit(0)
	if want, err := os.ReadFile("schema.json"); err != nil || p.Stdout.String() != string(want) {
		t.Errorf("the output is not schema.json: %v", err)
	}
}
