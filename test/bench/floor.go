//go:build unix

package main

import (
	"context"
	"time"

	"github.com/robfig/cron/v3"
)

var floorRole = role{Name: "floor", Main: runFloor}

// startFloor starts robfig/cron in one process, which stores and shares nothing.
func startFloor(ctx context.Context, r *rig) error {
	return r.startExecutors(ctx, 1, func(name string) (*part, error) { return r.startChild(floorRole, order{Name: name}) })
}

func runFloor(ctx context.Context, orders <-chan order, send func(message)) error {
	o := <-orders
	send(message{Began: time.Now()})
	var m meter
	scheduler := cron.New(cron.WithSeconds())
	for job := range o.Jobs {
		_, err := scheduler.AddFunc(everySecond, func() {
			// It does not tell the fire time. A job over a second late shows as one missing and one duplicate.
			fire := time.Now().Truncate(time.Second)
			for shard := range o.Shards {
				go func() { m.started(job, shard, fire, time.Since(fire)) }()
			}
		})
		if err != nil {
			return err
		}
	}
	send(message{Ready: new("")})
	return m.serve(ctx, orders, send, func() error {
		scheduler.Run()
		return nil
	})
}
