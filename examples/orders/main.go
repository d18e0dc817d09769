// Orders cancels each order that is not paid in time, with a delayed task.
//
// Start `shardcron dev`, and then:
//
//	go run ./examples/orders
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/shardcron/shardcron/sdk"
)

const job = "cancel-unpaid"

// cancelUnpaid is UPDATE orders SET state = 'cancelled' WHERE id = key AND state = 'unpaid'.
// The condition makes it harmless to run twice.
func cancelUnpaid(_ context.Context, _ sdk.Shard, t sdk.Task) error {
	log.Printf("%s is cancelled: %s did not pay", t.Key, t.Payload)
	return nil
}

type shop struct {
	client *sdk.Client
	grace  time.Duration
}

func (s shop) place(ctx context.Context, order, customer string) error {
	log.Printf("%s is placed by %s", order, customer)
	_, err := s.client.Enqueue(ctx, job, sdk.Task{Key: order, Payload: []byte(customer), Due: time.Now().Add(s.grace)})
	return err
}

func (s shop) pay(ctx context.Context, order string) error {
	switch err := s.client.CancelTask(ctx, job, order); {
	case errors.Is(err, sdk.ErrTaskStarted), errors.Is(err, sdk.ErrEnded):
		log.Printf("%s is paid too late, and is refunded", order)
	case err != nil:
		return err
	default:
		log.Printf("%s is paid", order)
	}
	return nil
}

// trade has three customers order. One pays in time, one too late, and one never.
func (s shop) trade(ctx context.Context) error {
	order := func(n int) string { return fmt.Sprintf("order-%d-%d", os.Getpid(), n) }
	err := errors.Join(s.place(ctx, order(1), "customer 1"), s.pay(ctx, order(1)), s.place(ctx, order(2), "customer 2"), s.place(ctx, order(3), "customer 3"))
	for err == nil {
		var task sdk.TaskInfo
		if task, err = s.client.Task(ctx, job, order(2)); err == nil && task.State != sdk.TaskPending {
			return s.pay(ctx, order(2))
		}
		time.Sleep(s.grace / 10)
	}
	return err
}

func main() {
	etcd := flag.String("etcd", "127.0.0.1:2379", "etcd's HOST:PORT")
	grace := flag.Duration("grace", 2*time.Second, "how long a customer has to pay")
	flag.Parse()
	if err := run(*etcd, *grace); err != nil {
		log.Fatal(err)
	}
}

func run(etcd string, grace time.Duration) error {
	config := sdk.Config{App: "shop", Endpoints: []string{etcd}}
	executor, err := sdk.New(config)
	if err != nil {
		return err
	}
	err = executor.Register(sdk.Job{Name: job, Concurrency: 20, Retry: sdk.Retry{Attempts: 5}}, sdk.Tasks(cancelUnpaid))
	if err != nil {
		return err
	}
	client, err := sdk.NewClient(config)
	if err != nil {
		return err
	}
	defer client.Close()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	go func() {
		if err := (shop{client, grace}).trade(ctx); err != nil && ctx.Err() == nil {
			log.Print(err)
		}
	}()
	return executor.Run(ctx)
}
