// Billing is a service in a module of its own. Its argument is etcd's address.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/shardcron/shardcron/sdk"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	exec, err := sdk.New(sdk.Config{App: "billing", Endpoints: os.Args[1:], Zone: "Asia/Shanghai"})
	if err != nil {
		log.Fatal(err)
	}
	err = exec.Register(sdk.Job{Name: "settle", Cron: "* * * * * ?", Shards: 2},
		sdk.Simple(func(_ context.Context, s sdk.Shard) error {
			_, err := fmt.Printf("settled %d of %d\n", s.Index, s.Total)
			return err
		}))
	if err != nil {
		log.Fatal(err)
	}
	if err := exec.Run(ctx); err != nil {
		log.Fatal(err)
	}
}
