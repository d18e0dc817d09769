// Etl is a nightly workflow in the shape of a diamond: it extracts a day's
// orders in shards, transforms them in two ways at once, and loads both figures.
//
// Start `shardcron dev`, and then this, from the root of the repository:
//
//	go run ./examples/etl
//
// To run it now, use the console or `shardcron workflow trigger etl/nightly`.
package main

import (
	"context"
	"flag"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/shardcron/shardcron/sdk"
)

func main() {
	file := flag.String("f", "examples/etl/shardcron.yaml", "the config file")
	etcd := flag.String("etcd", "", "etcd's HOST:PORT, in place of the file's")
	dir := flag.String("dir", filepath.Join(os.TempDir(), "shardcron-etl"), "a folder that all copies share, in place of a bucket")
	flag.Parse()
	if err := run(*file, *etcd, *dir); err != nil {
		log.Fatal(err)
	}
}

func run(file, etcd, dir string) error {
	cfg, err := sdk.LoadConfig(file)
	if err != nil {
		return err
	}
	if etcd != "" {
		cfg.Endpoints = []string{etcd}
	}
	cfg.Handlers["extract"] = extract(dir)
	cfg.Handlers["sum-revenue"] = transform(sumRevenue)
	cfg.Handlers["count-buyers"] = transform(countBuyers)
	cfg.Handlers["load"] = sdk.Simple(load)
	executor, err := sdk.New(cfg)
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return executor.Run(ctx)
}
