package main

import (
	"testing"
	"time"

	"github.com/shardcron/shardcron/internal/cmdtest"
	"github.com/shardcron/shardcron/internal/etcdtest"
	"github.com/shardcron/shardcron/sdk"
)

func TestMain(m *testing.M) { cmdtest.Main(m, main) }

func TestANightsOrdersAreLoaded(t *testing.T) {
	etcd := etcdtest.Start(t).Endpoint()
	t.Chdir("../..")
	service := cmdtest.Start(t, "-etcd", etcd, "-dir", t.TempDir())
	service.Await("registered")
	client, err := sdk.NewClient(sdk.Config{Endpoints: []string{etcd}})
	if err != nil {
		t.Fatal(err)
	}
	defer client.Close()
	if _, err := client.Trigger(t.Context(), "etl/nightly", sdk.TriggerOptions{FireTime: time.Date(2020, 3, 1, 2, 0, 0, 0, time.UTC)}); err != nil {
		t.Fatal(err)
	}
	service.Await("loaded 2020-02-29: 599500 cents from 37 buyers")
}
