package main

import (
	"syscall"
	"testing"

	"github.com/shardcron/shardcron/internal/cmdtest"
	"github.com/shardcron/shardcron/internal/etcdtest"
)

func TestMain(m *testing.M) { cmdtest.Main(m, main) }

func TestUnpaidOrdersAreCancelledAndALatePaymentIsToldSo(t *testing.T) {
	shop := cmdtest.Start(t, "-etcd", etcdtest.Start(t).Endpoint())
	shop.Await(`order-\d+-1 is paid\n`)
	shop.Await(`order-\d+-2 is cancelled: customer 2 did not pay`)
	shop.Await(`order-\d+-2 is paid too late`)
	shop.Await(`order-\d+-3 is cancelled`)
	shop.Signal(syscall.SIGTERM)
	shop.AwaitExit(0)
}
