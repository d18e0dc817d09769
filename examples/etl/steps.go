package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/shardcron/shardcron/sdk"
)

const ordersPerDay = 1000

type order struct{ Buyer, Cents int }

// day comes from the fire time, which all steps share however late they run.
func day(s sdk.Shard) string { return s.FireTime.AddDate(0, 0, -1).Format(time.DateOnly) }

// extract writes one shard's orders to a file. Results are small, so it passes
// on the path and not the orders.
func extract(dir string) sdk.Simple {
	return func(_ context.Context, s sdk.Shard) error {
		var orders []order
		for id := s.Index; id < ordersPerDay; id += s.Total { // in place of a query
			orders = append(orders, order{Buyer: id % 37, Cents: 100 + id})
		}
		data, err := json.Marshal(orders)
		if err != nil {
			return err
		}
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return err
		}
		// A second attempt overwrites the first one's file.
		path := filepath.Join(dir, fmt.Sprintf("%s-%d.json", day(s), s.Index))
		if err := os.WriteFile(path, data, 0o600); err != nil {
			return err
		}
		return s.SetResult([]byte(path))
	}
}

// transform makes one figure of all the extracted orders.
func transform(figure func([]order) int) sdk.Simple {
	return func(ctx context.Context, s sdk.Shard) error {
		files, err := s.Upstream(ctx, "extract")
		if err != nil {
			return err
		}
		var all []order
		for _, file := range files {
			data, err := os.ReadFile(string(file.Data))
			if err != nil {
				return err
			}
			var orders []order
			if err := json.Unmarshal(data, &orders); err != nil {
				return err
			}
			all = append(all, orders...)
		}
		return s.SetResult([]byte(strconv.Itoa(figure(all))))
	}
}

func sumRevenue(orders []order) (cents int) {
	for _, o := range orders {
		cents += o.Cents
	}
	return cents
}

func countBuyers(orders []order) int {
	buyers := map[int]bool{}
	for _, o := range orders {
		buyers[o.Buyer] = true
	}
	return len(buyers)
}

func load(ctx context.Context, s sdk.Shard) error {
	revenue, err := s.Upstream(ctx, "revenue")
	if err != nil {
		return err
	}
	buyers, err := s.Upstream(ctx, "buyers")
	if err != nil {
		return err
	}
	log.Printf("loaded %s: %s cents from %s buyers", day(s), revenue[0].Data, buyers[0].Data) // in place of an upsert
	return nil
}
